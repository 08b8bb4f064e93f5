"""Finding every face in a photo, whatever their size."""

import numpy as np

from stillwatch.arrays import Image
from stillwatch.errors import TooLargeError
from stillwatch.limits import MOST_FACES_PER_PHOTO
from stillwatch.vision.detector import Detector, distinct
from stillwatch.vision.face import Detection, Face, cut_face, resize

MOST_SEARCHED_PIXELS = 6 * 10**6
"""At 24 megapixels, YuNet then finds faces down to about 36 px."""

MOST_ENLARGEMENT = 2
MOST_ENLARGED_PIXELS = 2.1e6
"""Enlarging finds faces under about 18 px, and is worth it only in small pictures."""

PYRAMID_STEP = 4


def find_faces(detector: Detector, image: Image) -> list[Face]:
    """The photo's faces, largest first."""
    height, width = image.shape[:2]
    scale = min((MOST_SEARCHED_PIXELS / (height * width)) ** 0.5, 1)
    detections = detect_from(detector, image, scale) or detect_filling(detector, image)
    if not detections and height * width * MOST_ENLARGEMENT**2 <= MOST_ENLARGED_PIXELS:
        detections = detect_from(detector, image, MOST_ENLARGEMENT)
    if len(detections) > MOST_FACES_PER_PHOTO:
        raise TooLargeError(
            f"the photo has {len(detections)} faces; the limit is {MOST_FACES_PER_PHOTO}"
        )
    refined = (detector.refine(cut_face(image, detection)) for detection in detections)
    return sorted(filter(None, refined), key=lambda face: -face.box.area)


def detect_from(detector: Detector, image: Image, scale: float) -> list[Detection]:
    """Detect at `scale`, then at coarser ones while a face could be too large for the detector."""
    level = resize(image, scale)
    found = [each.moved(1 / scale) for each in detector.detect(level)]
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
