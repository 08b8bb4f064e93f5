"""Finding every face in a photo, whatever their size."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stillwatch.arrays import Image
from stillwatch.errors import TooLargeError
from stillwatch.limits import MOST_FACES_PER_PHOTO
from stillwatch.vision.detectors.detector import Detector, distinct
from stillwatch.vision.face import Box, Detection, Face, cut_face, resize

MOST_SEARCHED_PIXELS = 6 * 10**6
"""At 24 megapixels, YuNet then finds faces down to about 36 px."""

MOST_ENLARGEMENT = 2
MOST_ENLARGED_PIXELS = 2.1e6
"""Enlarging finds faces under about 18 px, and is worth it only in small pictures."""

PYRAMID_STEP = 4


# From the confidences of LFW's faces under each quarter turn: upright ones score 0.91 or more, and
# those on their side or head at most 0.91. tests/vision/test_stills.py checks them on other people.
SURELY_UPRIGHT = 0.92
LEAST_TURNED_CONFIDENCE = 0.87
LEAST_TURNING_GAIN = 0.02
GLANCED_PIXELS = 0.3e6


def find_faces(detector: Detector, image: Image) -> list[Face]:
    """The photo's faces, largest first. Their crops are upright, though a scan lay on its side."""
    faces = _search(detector, image)
    # YuNet finds a face that is upside down too, and any two of those look alike to a recognizer.
    surest = max((face.confidence for face in faces), default=0)
    if surest >= SURELY_UPRIGHT:
        return faces
    confidence, turns = max(_glance_turned(detector, image))
    if confidence < max(LEAST_TURNED_CONFIDENCE, surest + LEAST_TURNING_GAIN):
        return faces
    turned = np.ascontiguousarray(np.rot90(image, turns))
    return [
        replace(face, box=turned_back(face.box, turns, image)) for face in _search(detector, turned)
    ]


def _search(detector: Detector, image: Image) -> list[Face]:
    height, width = image.shape[:2]
    scale = min((MOST_SEARCHED_PIXELS / (height * width)) ** 0.5, 1)
    most = MOST_FACES_PER_PHOTO
    detections = detect_from(detector, image, scale, most) or detect_filling(detector, image)
    if not detections and height * width * MOST_ENLARGEMENT**2 <= MOST_ENLARGED_PIXELS:
        detections = detect_from(detector, image, MOST_ENLARGEMENT, most)
    refined = (detector.refine(cut_face(image, detection)) for detection in detections)
    return sorted(filter(None, refined), key=lambda face: -face.box.area)


def _glance_turned(detector: Detector, image: Image) -> Iterator[tuple[float, int]]:
    """The surest face's confidence after each number of quarter turns, counterclockwise."""
    scale = min((GLANCED_PIXELS / (image.shape[0] * image.shape[1])) ** 0.5, 1)
    small = resize(image, scale)
    for turns in (1, 3, 2):
        turned, face = np.ascontiguousarray(np.rot90(small, turns)), None
        if found := detect_from(detector, turned, 1) or detect_filling(detector, turned):
            surest = max(found, key=lambda each: each.confidence).moved(1 / scale)
            face = detector.refine(cut_face(np.rot90(image, turns), surest))
        yield face.confidence if face else 0, turns


def turned_back(box: Box, turns: int, image: Image) -> Box:
    """In the image's own pixels, a box that was found after that many turns of it."""
    for turn in reversed(range(turns)):
        width = np.rot90(image, turn).shape[1]
        box = Box(width - box.y - box.height, box.x, box.height, box.width)
    return box


def detect_from(
    detector: Detector, image: Image, scale: float, most_faces: float = math.inf
) -> list[Detection]:
    """Detect at `scale`, then at coarser ones while a face could be too large for the detector."""
    level = resize(image, scale)
    found = [each.moved(1 / scale) for each in detector.detect(level)]
    # Here, since telling thousands of faces apart would take long.
    if len(found) > most_faces:
        raise TooLargeError(f"the photo has {len(found)} faces; the limit is {most_faces}")
    while min(level.shape[:2]) > 1.3 * detector.largest_face:
        level, scale = resize(level, 1 / PYRAMID_STEP), scale / PYRAMID_STEP
        found += [each.moved(1 / scale) for each in detector.detect(level)]
    return distinct(found)


def detect_filling(detector: Detector, image: Image) -> list[Detection]:
    """A face that fills the picture is found only with some room around it."""
    scale = 96 / max(image.shape[:2])
    margin = 32
    padded = np.pad(resize(image, scale), [(margin, margin), (margin, margin), (0, 0)])
    offset = -margin / scale
    found = detector.detect(padded)
    return [each.moved(1 / scale, offset, offset) for each in found]
