"""Finding every face in a photo, whatever their size and tilt."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stillwatch.arrays import Image
from stillwatch.errors import TooLargeError
from stillwatch.limits import MAX_FACES_PER_PHOTO
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Detection, Face, confidence_at, cut_face, distinct, resize
from stillwatch.vision.rotation import derotated, wrap_degrees

MAX_SEARCHED_PIXELS = 6 * 10**6
"""At 24 megapixels, YuNet then finds faces down to about 36 px."""

MAX_ENLARGEMENT = 2
MAX_ENLARGED_PIXELS = 2.1e6
"""Enlarging finds faces under about 18 px, and is worth it only in small pictures."""

PYRAMID_STEP = 4

# Upright faces of LFW get a confidence of 0.91 or more, and those on their side or upside down at
# most 0.91. tests/vision/test_stills.py checks these constants on other people.
UPRIGHT_CONFIDENCE = 0.92
MIN_TILTED_CONFIDENCE = 0.87
MIN_TILT_GAIN = 0.02

HEAD_TILTS = (70, -70)
"""In degrees. A search finds faces within about 35 of its tilt, so these cover up to about 105."""

PHOTO_TILTS = (45, -45, 90, -90, 180)
"""The tilts to try where nothing shows that the photo itself is upright."""

TILT_SEARCH_PIXELS = 0.3e6
TILT_SEARCH_WIDTH = 48
"""The search for tilted faces uses at most this many pixels. If there is an upright face, the photo
is also shrunk until that face has this width, at which faces of half its size still show."""

PORTRAIT_SHARE = 0.28
"""A face this wide, as a share of the photo's longer side, leaves no room for another as large."""


def find_faces(detector: Detector, image: Image) -> list[Face]:
    """The photo's faces, largest first. Their crops are upright, however they are tilted."""
    faces = _search(detector, image, 0)
    faces = _union(_tilted_faces(detector, image, faces), faces)
    surest = max(faces, key=lambda face: face.confidence, default=None)
    tilt = wrap_degrees(45 * round(surest.tilt / 45)) if surest else 0
    if surest and tilt and surest.confidence >= MIN_TILTED_CONFIDENCE:
        # The whole photo may be tilted, like a scan on its side. YuNet finds a face that is upside
        # down too, and any two of those look alike to a recognizer, so doubtful ones are dropped.
        sure = [face for face in faces if face.confidence >= MIN_TILTED_CONFIDENCE]
        upright = [face for face in sure if not face.tilt and face.confidence >= UPRIGHT_CONFIDENCE]
        faces = _union(_union(upright, _search(detector, image, tilt)), sure)
    _check_count(len(faces), MAX_FACES_PER_PHOTO)
    return sorted((replace(face, still=True) for face in faces), key=lambda face: -face.box.area)


def _check_count(count: int, max_faces: float) -> None:
    if count > max_faces:
        raise TooLargeError(f"the photo has {count} faces; the limit is {max_faces}")


def _search(detector: Detector, image: Image, tilt: float) -> list[Face]:
    height, width = image.shape[:2]
    scale = min((MAX_SEARCHED_PIXELS / (height * width)) ** 0.5, 1)
    found = detect_from(detector, image, scale, MAX_FACES_PER_PHOTO, tilt)
    found = found or detect_filling(detector, image, tilt)
    if not found and height * width * MAX_ENLARGEMENT**2 <= MAX_ENLARGED_PIXELS:
        found = detect_from(detector, image, MAX_ENLARGEMENT, MAX_FACES_PER_PHOTO, tilt)
    return list(filter(None, (detector.refine(cut_face(image, each)) for each in found)))


def _tilted_faces(detector: Detector, image: Image, known: Sequence[Face]) -> list[Face]:
    """The faces that an upright search missed, or that get a clearly higher confidence rotated."""
    scale = min((TILT_SEARCH_PIXELS / (image.shape[0] * image.shape[1])) ** 0.5, 1)
    widths = [face.box.width for face in known if face.confidence >= UPRIGHT_CONFIDENCE]
    if widths and min(widths) >= PORTRAIT_SHARE * max(image.shape[:2]):
        return []
    scale = min(scale, TILT_SEARCH_WIDTH / min(widths)) if widths else scale
    small, found = resize(image, scale), []
    for tilt in HEAD_TILTS if widths else PHOTO_TILTS:
        detections = detect_from(detector, small, 1, MAX_FACES_PER_PHOTO, tilt)
        found += detections or ([] if widths else detect_filling(detector, small, tilt))
    tilted = []
    for detection in distinct(each.moved(1 / scale) for each in found):
        before = confidence_at(detection.box, known)
        if before >= min(UPRIGHT_CONFIDENCE, detection.confidence + MIN_TILT_GAIN):
            continue
        face = detector.refine(cut_face(image, detection))
        needed = max(MIN_TILTED_CONFIDENCE, before + MIN_TILT_GAIN)
        if face and face.confidence >= needed:
            tilted.append(face)
    return tilted


def _union(faces: list[Face], others: list[Face]) -> list[Face]:
    """The faces, and those of the others that are not among them."""
    return faces + [other for other in others if not confidence_at(other.box, faces)]


def detect_from(
    detector: Detector, image: Image, scale: float, max_faces: float = math.inf, tilt: float = 0
) -> list[Detection]:
    """Detect at `scale`, then at coarser ones while a face could be too large for the detector."""
    level = resize(image, scale)
    found = [each.moved(1 / scale) for each in _detect_at(detector, level, tilt)]
    # Check before `distinct`, which would take long on thousands of faces.
    _check_count(len(found), max_faces)
    while min(level.shape[:2]) > 1.3 * detector.largest_face:
        level, scale = resize(level, 1 / PYRAMID_STEP), scale / PYRAMID_STEP
        found += [each.moved(1 / scale) for each in _detect_at(detector, level, tilt)]
    return distinct(found)


def detect_filling(detector: Detector, image: Image, tilt: float = 0) -> list[Detection]:
    """Detect a face that fills the picture, which takes a margin of padding around it."""
    scale = 96 / max(image.shape[:2])
    margin = 32
    padded = np.pad(resize(image, scale), [(margin, margin), (margin, margin), (0, 0)])
    offset = -margin / scale
    return [each.moved(1 / scale, offset, offset) for each in _detect_at(detector, padded, tilt)]


def _detect_at(detector: Detector, image: Image, tilt: float) -> list[Detection]:
    """The faces at about that tilt, in the image's own pixels."""
    if not tilt:
        return detector.detect(image)
    level, to_original = derotated(image, tilt)
    return [each.rotated_back(tilt, to_original) for each in detector.detect(level)]
