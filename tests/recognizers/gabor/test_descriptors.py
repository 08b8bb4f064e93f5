import numpy as np
import pytest
from sklearn.decomposition import PCA

from stillwatch.algorithms.pca import Pca
from stillwatch.recognizers.gabor.descriptors import describe, gray_faces
from stillwatch.recognizers.gabor.wavelets import WAVELETS


@pytest.fixture(scope="module")
def images(orl_faces):
    return gray_faces([face for faces in orl_faces.values() for face in faces[:2]])


@pytest.mark.parametrize("scale", range(5))
def test_the_cosines_hold_nearly_all_the_variance(images, scale):
    wavelets = [wavelet for wavelet in WAVELETS if wavelet.scale == scale]
    kept, whole = (
        sum(describe(images[::3], wavelet, compact).var(axis=0).sum() for wavelet in wavelets)
        for compact in (True, False)
    )
    assert 0.998 < kept / whole <= 1


@pytest.mark.parametrize("wavelet", WAVELETS[::9], ids=str)
def test_the_compact_pca_is_that_of_all_16384_values(images, wavelet):
    whole, compact = describe(images, wavelet, compact=False), describe(images, wavelet)
    assert whole.shape == (len(images), 16_384)
    expected = PCA(20, svd_solver="full").fit(whole[:40]).transform(whole[40:])
    found = Pca.fit(compact[:40], 20).project(compact[40:])
    # Products ignore each component's sign.
    assert np.abs(found @ found.T - expected @ expected.T).max() < 0.01 * (expected**2).sum(1).max()
