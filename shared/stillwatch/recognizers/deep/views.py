"""A still as a camera would see it from far away."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from stillwatch.arrays import Floats
from stillwatch.vision.face import CROP_MARGIN, Face

FAR_WIDTH = 30
"""In pixels. Much narrower, and the view costs near faces more than it gives far ones."""

FAR_WEIGHT = 0.5
"""One blend at this weight does as well as a template for each distance, in half the memory."""

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


def near_and_far(faces: Sequence[Face]) -> list[Face]:
    """Each face, then its far view."""
    return [view for face in faces for view in (face, _far(face))]


def blended(vectors: Floats) -> Floats:
    """(faces, length), from the vectors of `near_and_far`'s views."""
    return np.asarray((vectors[::2] + FAR_WEIGHT * vectors[1::2]) / (1 + FAR_WEIGHT), np.float32)


def _far(face: Face) -> Face:
    """Small, gray and flat. It is mirrored too, which averages out some of the pose."""
    small = mirrored(shrunk(face, FAR_WIDTH))
    gray = cv2.convertScaleAbs(cv2.cvtColor(small.crop, cv2.COLOR_BGR2GRAY), alpha=0.5, beta=20)
    return replace(small, crop=np.asarray(cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR), np.uint8))


def shrunk(face: Face, width: float) -> Face:
    """The face with the pixels that a camera would give it at this width, if those are fewer."""
    box, before = face.box, face.crop.shape[0]
    side = max(round(CROP_MARGIN * max(box.width, box.height) * width / box.width), 2)
    if side >= before:
        return face
    crop = np.asarray(cv2.resize(face.crop, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    landmarks = ((face.landmarks + 0.5) * side / before - 0.5).astype(np.float32)
    box = box._replace(width=width, height=box.height * width / box.width)
    return replace(face, crop=crop, landmarks=landmarks, box=box)


def mirrored(face: Face) -> Face:
    landmarks = face.landmarks[MIRRORED_LANDMARKS]
    landmarks[:, 0] = face.crop.shape[1] - 1 - landmarks[:, 0]
    return replace(face, crop=np.ascontiguousarray(face.crop[:, ::-1]), landmarks=landmarks)
