"""Making the faces of a picture unrecognizable, all but the chosen ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.detectors.yunet import YuNet
from stillwatch.vision.face import Box, resize
from stillwatch.vision.turning import leveled

MAX_SIDE = 1280
"""Of the result. It is searched at twice that, so a face too small to find is a few pixels."""

UPRIGHT_PASSES = {2: 0.2, 1: 0.2, 0.5: 0.4, 0.25: 0.5}
TILTED_PASSES = {1.5: 0.4, 0.75: 0.5, 0.25: 0.6}
TURNED_PASSES = {1: 0.5, 0.25: 0.6}
"""The least confidence at each scale, where a search for faces asks 0.6. A large face is easy to
find, and a false one that large would hide much of the scene."""

PASSES = {0: UPRIGHT_PASSES, 45: TILTED_PASSES, -45: TILTED_PASSES} | dict.fromkeys(
    (90, -90, 135, -135, 180), TURNED_PASSES
)
"""By tilt, in degrees. One looks at a camera's picture to find out that it is on its side."""

MIN_TO_OVERLAP = 0.6
"""To be blurred even within a shown face. Fainter findings there are parts of that face."""

MARGIN = 1.6
"""A blurred square's side over the face's longer side, which takes in the hair and ears."""

CELLS = 4
"""A blurred square keeps this many mean colors a side, and nothing else."""

WHOLE_CELLS = 8
"""Likewise along the longer side, where the whole picture is blurred."""

SAME_FACE_IOU = 0.4


class _Suspect(NamedTuple):
    box: Box
    confidence: float


def blurred(detector: Detector, image: Image, shown: Sequence[Box] = ()) -> Image:
    """A copy, at most MAX_SIDE a side. `shown` is in the pixels of `image`."""
    scale = min(MAX_SIDE / max(image.shape[:2]), 1)
    sharp = np.ascontiguousarray(resize(image, scale))
    shown = [Box(*(side * scale for side in box)) for box in shown]
    others = [each for each in _suspects(detector, sharp) if not _is_among(each.box, shown)]
    if isinstance(detector, YuNet):
        result = sharp.copy()
        for box in sorted((each.box for each in others), key=lambda box: box.area):
            square = result[_window(_squared(box), MARGIN)]
            if square.size:
                square[:] = _smeared(square, CELLS)
    else:
        # The cascade sees no profiles and no small faces, so anywhere may hold one.
        result = _smeared(sharp, WHOLE_CELLS)
    # Ovals, since a stranger may show in a box's corners.
    clear = np.zeros(sharp.shape[:2], np.uint8)
    for box in shown:
        cv2.ellipse(clear, (box.center, (box.width, box.height), 0), [1], cv2.FILLED)
    for box, confidence in others:
        if confidence >= MIN_TO_OVERLAP:
            clear[_window(box)] = 0
    result[clear > 0] = sharp[clear > 0]
    return result


def _suspects(detector: Detector, image: Image) -> Iterator[_Suspect]:
    """Whatever might be a face."""
    if not isinstance(detector, YuNet):
        yield from (_Suspect(found.box, 1) for found in detector.detect(image))
        return
    for tilt, passes in PASSES.items():
        level, back = leveled(image, tilt)
        for scale, least in passes.items():
            for found in detector.detect(resize(level, scale), least):
                yield _Suspect(found.moved(1 / scale).turned_back(tilt, back).box, found.confidence)


def _is_among(box: Box, faces: Sequence[Box]) -> bool:
    """A smaller face that looks over a shoulder lies within the larger one's box, but is not it."""
    common = [(box.overlap(face) * min(box.area, face.area), face) for face in faces]
    return any(both > SAME_FACE_IOU * (box.area + face.area - both) for both, face in common)


def _squared(box: Box) -> Box:
    (x, y), side = box.center, max(box.width, box.height)
    return Box(x - side / 2, y - side / 2, side, side)


def _window(box: Box, margin: float = 1) -> tuple[slice, slice]:
    rows, columns = (
        slice(max(math.floor(middle - reach), 0), max(math.ceil(middle + reach), 0))
        for middle, reach in (
            (box.center[1], box.height * margin / 2),
            (box.center[0], box.width * margin / 2),
        )
    )
    return rows, columns


def _smeared(image: Image, cells: int) -> Image:
    """A Gaussian blur can be undone in part. What a mean leaves out cannot be brought back."""
    height, width = image.shape[:2]
    across, down = (max(round(cells * side / max(height, width)), 1) for side in (width, height))
    means = cv2.resize(image, (across, down), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(means, (width, height)), np.uint8)
