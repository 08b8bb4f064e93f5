"""How much a face can tell, judged before it is encoded."""

import numpy as np

from stillwatch.vision.face import Detection, Face

SMALLEST_USABLE_WIDTH = 14
"""In pixels. A narrower face is too poor to judge."""

FULL_DETAIL_WIDTH = 72


def turn(face: Detection | Face) -> float:
    """How far the head is turned aside: 0 facing the camera, about 1 with the nose past an eye."""
    left_eye, right_eye, nose, left_mouth, right_mouth = face.landmarks
    left, right = (left_eye + left_mouth) / 2, (right_eye + right_mouth) / 2
    across = right - left
    return abs(float(np.dot(2 * nose - left - right, across) / max(np.dot(across, across), 1e-6)))


def quality(face: Detection | Face) -> float:
    """From 0, too poor to judge, to 1. It ranks a track's faces, and is no probability."""
    if face.box.width < SMALLEST_USABLE_WIDTH:
        return 0
    detail = min(face.box.width / FULL_DETAIL_WIDTH, 1)
    return detail * face.confidence / (1 + turn(face) ** 2)
