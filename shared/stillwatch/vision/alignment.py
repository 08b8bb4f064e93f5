"""Aligning a face: rotating, scaling and cropping it so that its landmarks fall on fixed points."""

import math

import cv2
import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.vision.face import Face, Landmarks, resize
from stillwatch.vision.rotation import wrap_degrees

ARCFACE_SIDE = 112
ARCFACE_LANDMARKS: Landmarks = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ],
    np.float32,
)
"""Where ArcFace-style embedders expect the five landmarks (Deng et al., 2019)."""


def similarity_transform(source: Floats, target: Floats) -> Floats:
    """The (2, 3) rotation, scale and shift that best maps `source` to `target`: least squares."""
    start, end = (points[:, 0] + 1j * points[:, 1] for points in (source, target))
    centered = start - start.mean()
    spread = np.maximum(np.vdot(centered, centered).real, 1e-6)
    rotation = np.vdot(centered, end - end.mean()) / spread
    shift = end.mean() - rotation * start.mean()
    rows = [[rotation.real, -rotation.imag, shift.real], [rotation.imag, rotation.real, shift.imag]]
    return np.array(rows, np.float32)


def tilt_of(landmarks: Landmarks) -> float:
    """The face's tilt (its roll), in degrees counterclockwise from -180 to 180."""
    (cosine, _, _), (sine, _, _) = similarity_transform(landmarks, ARCFACE_LANDMARKS)
    return math.degrees(math.atan2(sine, cosine))


def whole_tilt(face: Face) -> float:
    """How the face is tilted in the picture that it was cut from."""
    return wrap_degrees(face.tilt + tilt_of(face.landmarks))


def align(face: Face, target: Floats, side: int) -> Image:
    """A square of `side` pixels with the face's first `len(target)` landmarks on `target`.

    Two target points align on the eyes alone.
    """
    transform = similarity_transform(face.landmarks[: len(target)], target)
    crop = face.crop
    scale = float(np.hypot(*transform[0, :2]))
    if 0 < scale < 0.6:
        # warpAffine samples only four pixels, so shrinking much with it would alias.
        crop = resize(crop, scale)
        shrink = crop.shape[1] / face.crop.shape[1]
        landmarks = (face.landmarks[: len(target)] + 0.5) * shrink - 0.5
        transform = similarity_transform(landmarks, target)
    return np.asarray(cv2.warpAffine(crop, transform, (side, side)), np.uint8)
