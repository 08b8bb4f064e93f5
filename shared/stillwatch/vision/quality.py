"""Face quality, estimated before encoding from size, pose, blur and lighting."""

import cv2
import numpy as np

from stillwatch.arrays import Floats
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE, align
from stillwatch.vision.face import Detection, Face

MIN_USABLE_WIDTH = 11
"""In pixels. A face that is narrower, or shows no more detail, is too poor to judge."""

FULL_DETAIL_WIDTH = 90
CLEAR_CONFIDENCE = 0.92
"""A detector is less sure of a face that is covered, smeared or badly lit."""

HARMLESS_YAW = 0.4

PIXELS_PER_RATIO = 50
"""Turns `detail`'s ratio into a width; tests/vision/test_quality.py checks it on shrunk faces."""

SHARP_DETAIL = 22
LIT_GRAY = 40
"""The mean gray level, of 255, below which a face loses features to the video's quantization."""

INNER_FACE = np.s_[36:104, 26:86]
"""From the brows to the chin of an aligned face, without hair or background."""


def yaw(face: Detection | Face) -> float:
    """The yaw of the head: 0 facing the camera, and about 1 with the nose past an eye."""
    left_eye, right_eye, nose, left_mouth, right_mouth = face.landmarks
    left, right = (left_eye + left_mouth) / 2, (right_eye + right_mouth) / 2
    across = right - left
    return abs(float(np.dot(2 * nose - left - right, across) / max(np.dot(across, across), 1e-6)))


def detail(face: Face) -> float:
    """The face's effective resolution, as the width of an equally detailed sharp face.

    It levels off near 25 pixels. It is a ratio of fine to coarse features, so lighting and contrast
    do not change it.
    """
    return _detail(_aligned_gray(face))


def _detail(gray: Floats) -> float:
    fine, less_fine = (cv2.GaussianBlur(gray, (0, 0), sigma)[INNER_FACE] for sigma in (1, 2))
    # The wide blurs are four times cheaper on every other pixel, and no different.
    half = cv2.resize(gray, None, fx=0.5, fy=0.5)
    coarse = cv2.GaussianBlur(half, (0, 0), 2) - cv2.GaussianBlur(half, (0, 0), 4)
    ratio = np.std(fine - less_fine) / max(float(np.std(coarse[18:52, 13:43])), 0.5)
    return PIXELS_PER_RATIO * float(ratio)


def is_too_small(face: Detection | Face) -> bool:
    return face.box.width < MIN_USABLE_WIDTH


def is_blurred(face: Face) -> bool:
    return detail(face) < MIN_USABLE_WIDTH


def quality(face: Detection | Face) -> float:
    """From 0, too poor to judge, to 1. It ranks a track's faces, and is no probability."""
    if is_too_small(face):
        return 0
    size = min(face.box.width / FULL_DETAIL_WIDTH, 1)
    clear = min(face.confidence / CLEAR_CONFIDENCE, 1) ** 3
    return size * clear / (1 + max(yaw(face) - HARMLESS_YAW, 0) ** 2)


def clarity(face: Face) -> float:
    """From 0 to 1: a factor for blur and darkness, which `quality` does not take into account."""
    gray = _aligned_gray(face)
    sharp = min(_detail(gray) / SHARP_DETAIL, 1)
    lit = min(float(gray[INNER_FACE].mean()) / LIT_GRAY, 1)
    return sharp**2 * lit


def _aligned_gray(face: Face) -> Floats:
    aligned = align(face, ARCFACE_LANDMARKS, ARCFACE_SIDE)
    return np.asarray(cv2.cvtColor(aligned, cv2.COLOR_BGR2GRAY), np.float32)
