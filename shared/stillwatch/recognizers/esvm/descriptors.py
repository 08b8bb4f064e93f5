"""LPQ and HOG on the nine patches of many faces at once.

Both take (faces, 48, 48) gray pictures and give (faces, 9, 256) values.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats, Image

SIDE = 48
PATCH = 16
PATCHES = (SIDE // PATCH) ** 2
LENGTH = 256

WINDOW = 7
ROUNDING = 0.01
"""A coefficient counts as positive only above this, so rounding cannot flip a flat window's."""

CELL = 4
ORIENTATIONS = 8


def lpq(pictures: Image) -> Floats:
    """Local phase quantization (Ojansivu and Heikkila, 2008), without decorrelation.

    A pixel's code holds the signs of its window's four lowest Fourier coefficients. The histogram
    is square-rooted, so that a few common codes do not dominate.
    """
    radius = WINDOW // 2
    padded = np.pad(pictures, [(0, 0), (radius, radius), (radius, radius)], "reflect")
    # Stacked into one tall picture, the whole batch takes each filter in one call.
    tall = padded.reshape(-1, padded.shape[2]).astype(np.float32)
    angles = 2 * np.pi * np.arange(-radius, radius + 1, dtype=np.float32) / WINDOW
    flat, cosine, sine = np.ones_like(angles), np.cos(angles), np.sin(angles)

    def filtered(across: Floats, down: Floats) -> Floats:
        return np.asarray(cv2.sepFilter2D(tall, -1, across, down), np.float32)

    even, odd = filtered(cosine, cosine), filtered(sine, sine)
    across, down = filtered(sine, cosine), filtered(cosine, sine)
    parts = (
        *(filtered(cosine, flat), -filtered(sine, flat)),
        *(filtered(flat, cosine), -filtered(flat, sine)),
        *(even - odd, -across - down),
        *(even + odd, down - across),
    )
    codes = np.zeros(tall.shape, np.uint8)
    for bit, part in enumerate(parts):
        codes += (part > ROUNDING).view(np.uint8) * np.uint8(1 << bit)
    inside = codes.reshape(padded.shape)[:, radius:-radius, radius:-radius]
    return np.sqrt(_histograms(_patches(inside)) / PATCH**2)


def hog(pictures: Image) -> Floats:
    """Histograms of oriented gradients (Dalal and Triggs, 2005), with each patch as one block.

    The first half is the usual unsigned histogram, under the L1-sqrt norm. The second is the same
    with opposite gradients subtracted, which says which side of each edge is the lighter.
    """
    patches = _patches(pictures).astype(np.float32)
    down, across = np.zeros_like(patches), np.zeros_like(patches)
    down[..., 1:-1, :] = patches[..., 2:, :] - patches[..., :-2, :]
    across[..., 1:-1] = patches[..., 2:] - patches[..., :-2]
    # Many gradients lie exactly between two bins, and the nudge sends them all to the upper one.
    turns = np.arctan2(down, across) * np.float32(ORIENTATIONS / np.pi) + np.float32(2e-6)
    directions = np.floor(turns).astype(np.int16) & (2 * ORIENTATIONS - 1)
    line = np.arange(PATCH, dtype=np.int16) // CELL
    cells = line[:, None] * (PATCH // CELL) + line
    magnitudes = np.sqrt(down**2 + across**2) / CELL**2
    signed = _histograms(cells * 2 * ORIENTATIONS + directions, np.asarray(magnitudes, np.float32))
    signed /= signed.sum(axis=-1, keepdims=True) + 1e-5
    forward, backward = np.moveaxis(signed.reshape(*signed.shape[:2], -1, 2, ORIENTATIONS), 3, 0)
    both = np.stack([forward + backward, forward - backward], axis=2).reshape(signed.shape)
    return np.asarray(np.copysign(np.sqrt(np.abs(both)), both))


DESCRIPTORS: dict[str, Callable[[Image], Floats]] = {"lpq": lpq, "hog": hog}


def _patches(pictures: Image) -> Image:
    across = SIDE // PATCH
    grid = pictures.reshape(-1, across, PATCH, across, PATCH).swapaxes(2, 3)
    return grid.reshape(-1, PATCHES, PATCH, PATCH)


def _histograms(bins: NDArray[np.integer], weights: Floats | None = None) -> Floats:
    count = len(bins) * PATCHES
    places = bins.reshape(count, PATCH**2) + LENGTH * np.arange(count)[:, None]
    totals = np.bincount(
        places.ravel(), None if weights is None else weights.ravel(), count * LENGTH
    )
    return totals.reshape(-1, PATCHES, LENGTH).astype(np.float32)
