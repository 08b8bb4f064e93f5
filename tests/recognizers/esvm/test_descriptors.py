import numpy as np
import pytest
import skimage.feature

from stillwatch.recognizers.esvm.descriptors import hog, lpq
from stillwatch.recognizers.gray import gray_face


@pytest.fixture(scope="module")
def pictures(people):
    noise = np.random.default_rng(0).integers(0, 256, (48, 48), dtype=np.uint8)
    flat = np.full((48, 48), 255, np.uint8)
    return np.array([gray_face(people[0][0], 48), gray_face(people[1][0], 48), noise, flat])


def patches(picture):
    return [picture[y : y + 16, x : x + 16] for y in (0, 16, 32) for x in (0, 16, 32)]


def test_lpq_follows_its_definition(pictures):
    """Codes from each 7 by 7 window's discrete Fourier transform, about its middle."""
    for picture, found in zip(pictures, lpq(pictures), strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(picture, 3, "reflect"), (7, 7))
        spectra = np.fft.fft2(np.fft.ifftshift(windows, axes=(2, 3)))
        lowest = [spectra[..., down, across] for across, down in [(1, 0), (0, 1), (1, 1), (1, -1)]]
        signs = [part > 0.01 for each in lowest for part in (each.real, each.imag)]
        codes = sum(sign.astype(int) << bit for bit, sign in enumerate(signs))
        counts = [np.bincount(patch.ravel(), minlength=256) for patch in patches(codes)]
        np.testing.assert_allclose(found**2 * 256, counts, atol=1e-3)


def test_the_first_half_of_hog_is_scikit_images(pictures):
    for picture, found in zip(pictures, hog(pictures), strict=True):
        expected = [
            skimage.feature.hog(patch.astype(float), 8, (4, 4), (4, 4), "L1-sqrt")
            for patch in patches(picture)
        ]
        np.testing.assert_allclose(found[:, :128], expected, atol=1e-5)


def test_the_second_half_of_hog_tells_which_side_of_an_edge_is_lighter(pictures):
    ramp = np.tile(np.arange(48, dtype=np.uint8), (1, 48, 1))
    np.testing.assert_allclose(hog(ramp)[..., 128:], hog(ramp)[..., :128])
    plain, inverted = hog(pictures), hog(255 - pictures)
    np.testing.assert_allclose(inverted[..., :128], plain[..., :128], atol=1e-5)
    np.testing.assert_allclose(inverted[..., 128:], -plain[..., 128:], atol=1e-3)
