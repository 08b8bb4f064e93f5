"""Making the faces of a picture unrecognizable, all but the chosen ones."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box, resize

MAX_SIDE = 1280
"""The result's size. It is searched at twice that, so a face too small to find is a few pixels."""

MIN_OVERLAPPING_CONFIDENCE = 0.6
"""A detection this sure is blurred even inside a shown face. A weaker one is part of that face."""

MARGIN = 1.6
"""A blurred square's side over the face's longer side, which takes in the hair and ears."""

CELLS = 4
"""A blurred square keeps this many mean colors a side, and nothing else."""

WHOLE_CELLS = 8
"""The same for a whole picture that is blurred, along its longer side."""

SAME_FACE_IOU = 0.4


def blurred(detector: Detector, image: Image, shown: Sequence[Box] = ()) -> Image:
    """A copy, at most MAX_SIDE a side, with only the faces in `shown` left sharp."""
    scale = min(MAX_SIDE / max(image.shape[:2]), 1)
    sharp = np.ascontiguousarray(resize(image, scale))
    shown = [Box(*(side * scale for side in box)) for box in shown]
    possible = detector.possible_faces(sharp)
    found = detector.detect(sharp) if possible is None else possible
    others = [each for each in found if not _is_among(each.box, shown)]
    if possible is None:
        result = _averaged(sharp, WHOLE_CELLS)
    else:
        result = sharp.copy()
        for box in sorted((each.box for each in others), key=lambda box: box.area):
            square = result[_window(_squared(box), MARGIN)]
            if square.size:
                square[:] = _averaged(square, CELLS)
    # The sharp areas are ovals, since a stranger may show in a box's corners.
    clear = np.zeros(sharp.shape[:2], np.uint8)
    for box in shown:
        cv2.ellipse(clear, (box.center, (box.width, box.height), 0), [1], cv2.FILLED)
    for other in others:
        if possible is None or other.confidence >= MIN_OVERLAPPING_CONFIDENCE:
            clear[_window(other.box)] = 0
    result[clear > 0] = sharp[clear > 0]
    return result


def _is_among(box: Box, faces: Sequence[Box]) -> bool:
    """Compare by IoU, since a smaller face behind a shoulder may lie inside a shown face's box."""
    common = [(box.overlap(face) * min(box.area, face.area), face) for face in faces]
    return any(both > SAME_FACE_IOU * (box.area + face.area - both) for both, face in common)


def _squared(box: Box) -> Box:
    (x, y), side = box.center, max(box.width, box.height)
    return Box(x - side / 2, y - side / 2, side, side)


def _window(box: Box, margin: float = 1) -> tuple[slice, slice]:
    rows, columns = (
        slice(max(math.floor(middle - half_side), 0), max(math.ceil(middle + half_side), 0))
        for middle, half_side in (
            (box.center[1], box.height * margin / 2),
            (box.center[0], box.width * margin / 2),
        )
    )
    return rows, columns


def _averaged(image: Image, cells: int) -> Image:
    """Keep only the mean colors of a coarse grid. Unlike a Gaussian blur, that cannot be undone."""
    height, width = image.shape[:2]
    across, down = (max(round(cells * side / max(height, width)), 1) for side in (width, height))
    means = cv2.resize(image, (across, down), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(means, (width, height)), np.uint8)
