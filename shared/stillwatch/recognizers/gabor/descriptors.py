"""From a face to each wavelet's response."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.recognizers.gabor.wavelets import SIDE, Wavelet, magnitudes
from stillwatch.recognizers.gray import gray_face
from stillwatch.vision.face import Face

EYES = (0.32, 0.38)

COSINES = (48, 36, 28, 20, 16)
"""By scale, how many cosines on each axis hold 99.9% of the variance of faces' magnitudes.

`pytest tests/recognizers/gabor/test_descriptors.py` measures the share again.
"""


def gray_faces(faces: Sequence[Face]) -> Image:
    """(faces, SIDE, SIDE), aligned on the eyes and equalized."""
    images = [gray_face(face, SIDE, eyes=EYES) for face in faces]
    return np.array(images, np.uint8).reshape(-1, SIDE, SIDE)


def describe(images: Image, wavelet: Wavelet, compact: bool = True) -> Floats:
    """A row for each image: the magnitudes at all 16,384 pixels.

    With `compact`, they are written in a cosine basis. That is a rotation, which a PCA ignores,
    and the magnitudes are so smooth that all but the first cosines hold next to nothing.
    """
    side = COSINES[wavelet.scale] if compact else SIDE
    cosines = _cosines()[:side]
    rows = np.empty((len(images), side, side), np.float32)
    # One image at a time stays in the processor's cache.
    for row, image in zip(rows, images, strict=True):
        response = magnitudes(image.astype(np.float32), wavelet)
        row[:] = cosines @ response @ cosines.T if compact else response
    return rows.reshape(len(images), side * side)


@cache
def _cosines() -> Floats:
    """The orthonormal DCT-II, lowest frequency first."""
    waves = np.cos(np.pi / SIDE * np.outer(np.arange(SIDE), np.arange(SIDE) + 0.5))
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True), np.float32)
