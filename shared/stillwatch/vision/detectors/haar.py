"""OpenCV's Haar cascades, searched densely around a place so that their windows act as votes."""

import threading
from pathlib import Path
from typing import NamedTuple

import cv2
import cv2.data
import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Image

Points = NDArray[np.complex128]
"""Points as x + yj, so that one multiplication rotates and scales."""


class Pose(NamedTuple):
    """A square in a picture."""

    center: complex
    across: complex
    """The vector from its left edge to its right one, which gives its side and its tilt."""

    def at(self, place: complex) -> complex:
        """The pixel at a place given in sides from the center."""
        return self.center + place * self.across


class _ThreadCache(threading.local):
    """A classifier keeps the picture that it is searching, so each thread needs its own."""

    def __init__(self) -> None:
        self.classifiers: dict[str, cv2.CascadeClassifier] = {}


_cache = _ThreadCache()


def classifier(name: str) -> cv2.CascadeClassifier:
    if name not in _cache.classifiers:
        # OpenCV cannot open a path with non-ASCII characters on every system; Python can.
        text = (Path(cv2.data.haarcascades) / f"haarcascade_{name}.xml").read_text()
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        loaded = cv2.CascadeClassifier()
        loaded.read(storage.getFirstTopLevelNode())
        _cache.classifiers[name] = loaded
    return _cache.classifiers[name]


class WindowSearch(NamedTuple):
    """One dense search. Its lengths are in the pixels of the patch that it cuts out."""

    cascade: str
    expected: int
    """The side to which the expected square is scaled. From 40 up, OpenCV tries every position."""
    patch: int
    smallest: int
    largest: int
    step: float

    def votes(self, gray: Image, around: Pose, mirrored: bool = False) -> tuple[Points, Points]:
        """The `center` and `across` of every window near a pose that the cascade accepts."""
        pixel = around.across / self.expected
        right, down = -pixel if mirrored else pixel, 1j * pixel
        corner = around.center - (right + down) * (self.patch - 1) / 2
        sampling = np.array([right, down, corner])
        patch = cv2.warpAffine(
            gray,
            np.array([sampling.real, sampling.imag]),
            (self.patch, self.patch),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        cv2.normalize(patch, patch, 0, 255, cv2.NORM_MINMAX)
        windows = classifier(self.cascade).detectMultiScale(
            patch, self.step, 0, minSize=(self.smallest,) * 2, maxSize=(self.largest,) * 2
        )
        x, y, side, _ = np.reshape(windows, (-1, 4)).T
        return corner + right * (x + (side - 1) / 2) + down * (y + (side - 1) / 2), side * pixel
