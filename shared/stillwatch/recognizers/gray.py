"""The face that the published methods read: gray, square, with its eyes on fixed points."""

from dataclasses import replace

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, align, similarity_transform
from stillwatch.vision.face import Face

EYES = (0.28, 0.32)
"""The left eye's x and y, as shares of the side. The right eye mirrors it."""


def gray_face(
    face: Face,
    side: int,
    equalize: bool = True,
    eyes: tuple[float, float] = EYES,
    landmarks: int = 2,
) -> Image:
    """A gray (side, side) picture. Equalizing its histogram takes out exposure and contrast.

    With two `landmarks`, the eyes land exactly in place. Five avoid enlarging a turned head.
    """
    x, y = eyes
    places = np.array([[x, y], [1 - x, y]], np.float32) * side - 0.5
    transform = similarity_transform(ARCFACE_LANDMARKS[:2], places)
    target = ARCFACE_LANDMARKS[:landmarks] @ transform[:, :2].T + transform[:, 2]
    gray = np.asarray(cv2.cvtColor(face.crop, cv2.COLOR_BGR2GRAY), np.uint8)
    aligned = align(replace(face, crop=gray), target, side)
    return np.asarray(cv2.equalizeHist(aligned), np.uint8) if equalize else aligned
