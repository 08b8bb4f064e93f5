"""The 40 Gabor wavelets of Serrano et al. (2007), equation 1, and a face's response to each.

    psi(r) = (k^2 / sigma^2) exp(-k^2 r^2 / (2 sigma^2)) (exp(i k.r) - exp(-sigma^2 / 2))

At sigma = 2 pi the term that removes DC is 3e-9, below what float32 resolves. Without it a wavelet
is a wave along x times a wave along y, so convolving is a matrix product on each side of the image.
Each of those matrices passes a narrow band, so it has a low rank and is applied as two thin ones.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats

SIDE = 128
SIGMA = 2 * math.pi
SCALES = 5
ORIENTATIONS = 8

MIN_GAIN = 1e-4
"""As a share of a filter's largest gain. What is dropped is a fortieth of one gray level."""

Factors = tuple[NDArray[np.complex64], NDArray[np.complex64]]
"""(SIDE, rank) and (rank, SIDE)."""


class Wavelet(NamedTuple):
    scale: int
    """From 0, the finest."""
    orientation: int

    @property
    def frequency(self) -> float:
        """|k|, in radians a pixel."""
        return math.pi * math.pow(2, -(self.scale + 2) / 2)


WAVELETS = tuple(Wavelet(v, u) for v in range(SCALES) for u in range(ORIENTATIONS))
CHANNELS = {f"gabor.{number}": wavelet for number, wavelet in enumerate(WAVELETS)}


def magnitudes(image: Floats, wavelet: Wavelet) -> Floats:
    """The (SIDE, SIDE) magnitude of a gray image's convolution, with its edges mirrored."""
    # sin(u pi / 8) = cos((4 - u) pi / 8), so the two axes draw on the same few filters.
    spread_down, gather_down = _filter(wavelet.scale, abs(ORIENTATIONS // 2 - wavelet.orientation))
    spread_across, gather_across = _filter(wavelet.scale, wavelet.orientation)
    # The image is real, so this product takes half the work of a complex one.
    columns = (image @ gather_across.T.view(np.float32)).view(np.complex64)
    return np.asarray(np.abs(spread_down @ (gather_down @ columns) @ spread_across.T), np.float32)


@cache
def _filter(scale: int, orientation: int) -> Factors:
    """The convolution of one line of pixels with the wavelet's wave along x."""
    if orientation > ORIENTATIONS // 2:
        spread, gather = _filter(scale, ORIENTATIONS - orientation)
        return spread.conj(), gather.conj()
    frequency = Wavelet(scale, orientation).frequency
    along = frequency * math.cos(orientation * math.pi / ORIENTATIONS)
    offsets = np.arange(1 - SIDE, SIDE)
    envelope = frequency / SIGMA * np.exp(-((frequency * offsets / SIGMA) ** 2) / 2)
    mirrored = np.pad(np.arange(SIDE), SIDE, mode="reflect")
    pixels = np.arange(SIDE)[:, None]
    matrix = np.zeros((SIDE, SIDE), np.complex128)
    wave = envelope * np.exp(1j * along * offsets)
    np.add.at(matrix, (pixels, mirrored[SIDE + pixels - offsets]), wave[None].repeat(SIDE, 0))
    powers, directions = np.linalg.eigh(matrix.conj().T @ matrix)
    kept = directions[:, powers > MIN_GAIN**2 * powers[-1]]
    return (matrix @ kept).astype(np.complex64), kept.conj().astype(np.complex64, order="C").T
