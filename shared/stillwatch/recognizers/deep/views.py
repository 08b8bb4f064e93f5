"""Test-time augmentation: the altered copies of a face that are embedded and averaged."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from stillwatch.arrays import Floats
from stillwatch.recognizers.deep.embedder import Embedder
from stillwatch.vision.face import CROP_MARGIN, Face

FAR_WIDTH = 30
"""The far view's width in pixels. A much narrower one hurts near faces more than it helps far."""

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


def embedded(embedder: Embedder, faces: Sequence[Face]) -> Floats:
    """Embed faces. A still is averaged with its mirror image, which evens out pose and light.

    A track's faces are not, since the same time is better spent on more of them.
    """
    vectors = {
        face: embedder([face, mirrored(face)] if face.still else [face]).mean(axis=0)
        for face in dict.fromkeys(faces)
    }
    return np.array([vectors[face] for face in faces], np.float32)


def views_of(faces: Sequence[Face]) -> list[Face]:
    """The views that a model averages: each face twice, and once as a distant camera sees it.

    A confirmed face counts only once. It already comes from a camera, and is less certain.
    """
    views = []
    for face in faces:
        still = face if face.still else replace(face, still=True)
        views += [still] if face.confirmed else [still, still, _far(face)]
    return views


def _far(face: Face) -> Face:
    """A small, gray, low-contrast copy of the face."""
    small = mirrored(shrunk(face, FAR_WIDTH))
    gray = cv2.convertScaleAbs(cv2.cvtColor(small.crop, cv2.COLOR_BGR2GRAY), alpha=0.5, beta=20)
    crop = np.asarray(cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR), np.uint8)
    return replace(small, crop=crop, still=False)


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
