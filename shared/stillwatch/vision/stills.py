"""Finding every face in a photo, whatever their size and tilt."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stillwatch.arrays import Image
from stillwatch.errors import TooLargeError
from stillwatch.limits import MAX_FACES_PER_PHOTO
from stillwatch.vision.detectors.detector import SAME_FACE_OVERLAP, Detector, distinct
from stillwatch.vision.face import Detection, Face, cut_face, resize
from stillwatch.vision.turning import leveled, wrapped

MAX_SEARCHED_PIXELS = 6 * 10**6
"""At 24 megapixels, YuNet then finds faces down to about 36 px."""

MAX_ENLARGEMENT = 2
MAX_ENLARGED_PIXELS = 2.1e6
"""Enlarging finds faces under about 18 px, and is worth it only in small pictures."""

PYRAMID_STEP = 4

# From the confidences of LFW's faces under each quarter turn: upright ones score 0.91 or more, and
# those on their side or head at most 0.91. tests/vision/test_stills.py checks them on other people.
SURELY_UPRIGHT = 0.92
MIN_TURNED_CONFIDENCE = 0.87
MIN_TURNING_GAIN = 0.02

HEAD_TILTS = (70, -70)
"""In degrees. A search finds faces within about 35 of its tilt, so these pass a quarter turn."""

PHOTO_TILTS = (45, -45, 90, -90, 180)
"""The tilts to try where nothing shows that the photo itself is upright."""

GLANCED_PIXELS = 0.3e6
GLANCED_WIDTH = 48
"""A glance for tilted faces is at a picture of at most that many pixels. Beside an upright face,
it is at the scale that makes that face this wide, which shows faces of half its size."""

PORTRAIT_SHARE = 0.28
"""Of the photo's longer side. A face this wide leaves no room for another of its size."""


def find_faces(detector: Detector, image: Image) -> list[Face]:
    """The photo's faces, largest first. Their crops are upright, however they are tilted."""
    faces = _search(detector, image, 0)
    faces = _joined(_tilted_faces(detector, image, faces), faces)
    surest = max(faces, key=lambda face: face.confidence, default=None)
    tilt = wrapped(45 * round(surest.tilt / 45)) if surest else 0
    if surest and tilt and surest.confidence >= MIN_TURNED_CONFIDENCE:
        # The whole photo may be tilted, like a scan on its side. YuNet finds a face that is upside
        # down too, and any two of those look alike to a recognizer, so doubtful ones are dropped.
        sure = [face for face in faces if face.confidence >= MIN_TURNED_CONFIDENCE]
        upright = [face for face in sure if not face.tilt and face.confidence >= SURELY_UPRIGHT]
        faces = _joined(_joined(upright, _search(detector, image, tilt)), sure)
    _check_count(len(faces), MAX_FACES_PER_PHOTO)
    return sorted((replace(face, still=True) for face in faces), key=lambda face: -face.box.area)


def _check_count(count: int, max_faces: float) -> None:
    if count > max_faces:
        raise TooLargeError(f"the photo has {count} faces; the limit is {max_faces}")


def _search(detector: Detector, image: Image, tilt: float) -> list[Face]:
    height, width = image.shape[:2]
    scale = min((MAX_SEARCHED_PIXELS / (height * width)) ** 0.5, 1)
    most = MAX_FACES_PER_PHOTO
    found = detect_from(detector, image, scale, most, tilt) or detect_filling(detector, image, tilt)
    if not found and height * width * MAX_ENLARGEMENT**2 <= MAX_ENLARGED_PIXELS:
        found = detect_from(detector, image, MAX_ENLARGEMENT, most, tilt)
    return list(filter(None, (detector.refine(cut_face(image, each)) for each in found)))


def _tilted_faces(detector: Detector, image: Image, known: Sequence[Face]) -> list[Face]:
    """The faces that an upright search missed, or that are clearly surer when turned."""
    scale = min((GLANCED_PIXELS / (image.shape[0] * image.shape[1])) ** 0.5, 1)
    widths = [face.box.width for face in known if face.confidence >= SURELY_UPRIGHT]
    if widths and min(widths) >= PORTRAIT_SHARE * max(image.shape[:2]):
        return []
    scale = min(scale, GLANCED_WIDTH / min(widths)) if widths else scale
    small, found = resize(image, scale), []
    for tilt in HEAD_TILTS if widths else PHOTO_TILTS:
        glanced = detect_from(detector, small, 1, MAX_FACES_PER_PHOTO, tilt)
        found += glanced or ([] if widths else detect_filling(detector, small, tilt))
    tilted = []
    for detection in distinct(each.moved(1 / scale) for each in found):
        before = max((face.confidence for face in known if _is_same(face, detection)), default=0)
        if before >= min(SURELY_UPRIGHT, detection.confidence + MIN_TURNING_GAIN):
            continue
        face = detector.refine(cut_face(image, detection))
        needed = max(MIN_TURNED_CONFIDENCE, before + MIN_TURNING_GAIN)
        if face and face.confidence >= needed:
            tilted.append(face)
    return tilted


def _joined(faces: list[Face], others: list[Face]) -> list[Face]:
    """The faces, and those of the others that are not among them."""
    return faces + [other for other in others if not any(_is_same(other, face) for face in faces)]


def _is_same(one: Face, other: Face | Detection) -> bool:
    return one.box.overlap(other.box) >= SAME_FACE_OVERLAP


def detect_from(
    detector: Detector, image: Image, scale: float, max_faces: float = math.inf, tilt: float = 0
) -> list[Detection]:
    """Detect at `scale`, then at coarser ones while a face could be too large for the detector."""
    level = resize(image, scale)
    found = [each.moved(1 / scale) for each in _detect_at(detector, level, tilt)]
    # Here, since telling thousands of faces apart would take long.
    _check_count(len(found), max_faces)
    while min(level.shape[:2]) > 1.3 * detector.largest_face:
        level, scale = resize(level, 1 / PYRAMID_STEP), scale / PYRAMID_STEP
        found += [each.moved(1 / scale) for each in _detect_at(detector, level, tilt)]
    return distinct(found)


def detect_filling(detector: Detector, image: Image, tilt: float = 0) -> list[Detection]:
    """A face that fills the picture is found only with some room around it."""
    scale = 96 / max(image.shape[:2])
    margin = 32
    padded = np.pad(resize(image, scale), [(margin, margin), (margin, margin), (0, 0)])
    offset = -margin / scale
    return [each.moved(1 / scale, offset, offset) for each in _detect_at(detector, padded, tilt)]


def _detect_at(detector: Detector, image: Image, tilt: float) -> list[Detection]:
    """The faces at about that tilt, in the image's own pixels."""
    if not tilt:
        return detector.detect(image)
    level, back = leveled(image, tilt)
    return [each.turned_back(tilt, back) for each in detector.detect(level)]
