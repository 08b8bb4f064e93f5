"""A still as a camera would see it from far away."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from stillwatch.vision.face import CROP_MARGIN, Face

FAR_WIDTH = 30
"""In pixels. Much narrower, and the view costs near faces more than it gives far ones."""

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


def near_and_far(faces: Sequence[Face]) -> list[Face]:
    """Each face, then its far view. That is mirrored too, which averages out some of the pose."""
    return [view for face in faces for view in (face, mirrored(shrunk(face, FAR_WIDTH)))]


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
