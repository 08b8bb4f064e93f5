import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from stillwatch.recognizers.gabor.descriptors import gray_faces
from stillwatch.recognizers.gabor.wavelets import SIDE, WAVELETS, magnitudes
from tests.support.plain_gabor import kernel


@pytest.mark.parametrize("wavelet", WAVELETS, ids=str)
def test_agrees_with_direct_convolution(orl_faces, wavelet):
    rng = np.random.default_rng(0)
    weights = kernel(*wavelet, reach=5)
    # The corners, where the mirrored edge counts most, and pixels from all over.
    y, x = np.array([[0, 0], [0, 127], [127, 0], [127, 127], *rng.integers(SIDE, size=(40, 2))]).T
    for image in gray_faces(orl_faces["s01"][:1])[0], rng.integers(256, size=(SIDE, SIDE)):
        padded = np.pad(image, len(weights) // 2, mode="reflect")
        windows = sliding_window_view(padded, weights.shape)[y, x]
        expected = np.abs((windows * weights[::-1, ::-1]).sum(axis=(1, 2)))
        found = magnitudes(image.astype(np.float32), wavelet)
        assert found.shape == (SIDE, SIDE)
        assert found[y, x] == pytest.approx(expected, abs=0.02)


def test_even_light_gives_no_response():
    flat = np.full((SIDE, SIDE), 255, np.float32)
    assert max(magnitudes(flat, wavelet).max() for wavelet in WAVELETS) < 0.02
