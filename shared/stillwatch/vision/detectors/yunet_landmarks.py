"""Finding a face's landmarks however it is tilted, with a detector that expects upright faces.

YuNet finds a tilted face, but puts its landmarks nearly where an upright one would have them.
Still, they lean the right way, and its confidence is higher for an upright face. So the crop is
rotated until they are level. `python -m tools.accuracy.tilts` measures the result at each tilt.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.alignment import tilt_of
from stillwatch.vision.face import Box, Detection, Face, resize, upright_face
from stillwatch.vision.rotation import derotation, inverse, transform_points, wrap_degrees

Detect = Callable[[Image], list[Detection]]

SMALL_SIDE, LARGE_SIDE = 128, 320
LARGE_CROP = 170
"""One pass at LARGE_SIDE is enough for a sharp face that is nearly level. That size misleads the
detector on a face with less detail, so any other face gets several passes at SMALL_SIDE."""

SURE_CONFIDENCE = 0.91
MAX_LEVEL_TILT = 12
"""In degrees, as are all tilts here."""

TILT_PER_LANDMARK_TILT = 3
"""At SMALL_SIDE, a face is tilted by about this many times what its landmarks show."""

MIN_STEP, MAX_STEP = 12, 30
"""A tilt that is estimated this way is off by about 7, so a step under MIN_STEP gains nothing."""

MAX_STEPS = 3

DOUBTFUL_CONFIDENCE = 0.87
"""Most faces that are tilted by 45 degrees or more score less, and most upright ones more."""

OTHER_TILTS = {(45, -45): 0.75, (90, -90): 0.85, (135, -135, 180): 0.88}
"""The tilts to try on a doubtful face, in order, each with the confidence that it has to reach."""

MIN_GAIN = 0.04
"""How much another tilt has to raise the detector's confidence in order to be preferred."""

MAX_KEPT_TILT = 25
"""The crop of a face that is tilted more is turned upright, for the people who will look at it."""


def find_landmarks(detect: Detect, face: Face) -> Face | None:
    """The face with exact landmarks, or None if the middle of its crop shows no face."""
    large = _detect_at(detect, face, LARGE_SIDE, 0) if len(face.crop) >= LARGE_CROP else None
    is_sharp = large is not None and large.confidence >= SURE_CONFIDENCE
    start = _tilt(large) if large and is_sharp else 0
    if is_sharp and abs(start) <= MAX_LEVEL_TILT:
        return large
    best = _straighten(detect, face, start, _detect_at(detect, face, SMALL_SIDE, start))
    if _confidence(best) < DOUBTFUL_CONFIDENCE:
        best = _try_other_tilts(detect, face, best)
    if best:
        return upright_face(best, _tilt(best)) if abs(_tilt(best)) > MAX_KEPT_TILT else best
    # Either size sometimes misses a clear face, and a crop this large is seldom a false detection.
    untried = SMALL_SIDE < len(face.crop) < LARGE_CROP
    return _detect_at(detect, face, LARGE_SIDE, 0) if untried else large


def _try_other_tilts(detect: Detect, face: Face, best: Face | None) -> Face | None:
    """The face at a tilt that gives a clearly higher confidence, or else `best`."""
    to_beat = _confidence(best) + MIN_GAIN
    for tilts, min_confidence in OTHER_TILTS.items():
        by_tilt = {tilt: _detect_at(detect, face, SMALL_SIDE, tilt) for tilt in tilts}
        tilt = max(by_tilt, key=lambda each: _confidence(by_tilt[each]))
        if _confidence(by_tilt[tilt]) > _confidence(best):
            other = _straighten(detect, face, tilt, by_tilt[tilt])
            if _confidence(other) >= max(min_confidence, to_beat, _confidence(best)):
                best = other
        if _confidence(best) >= DOUBTFUL_CONFIDENCE:
            break
    return best


def _straighten(detect: Detect, face: Face, tilt: float, detected: Face | None) -> Face | None:
    """Starting from the face `detected` at a tilt, rotate the crop until its landmarks are level.

    Each pass is averaged with a mirrored one, which halves the landmarks' variance.
    """
    best = None
    for steps_left in reversed(range(MAX_STEPS)):
        if detected is None or detected.confidence < _confidence(best) - MIN_GAIN:
            break
        mirrored = _detect_at(detect, face, SMALL_SIDE, tilt, mirror=True) or detected
        landmarks = (detected.landmarks + mirrored.landmarks) / 2
        confidence = max(detected.confidence, mirrored.confidence)
        best = replace(face, landmarks=landmarks, confidence=confidence)
        step = TILT_PER_LANDMARK_TILT * wrap_degrees(_tilt(best) - tilt)
        if abs(step) < MIN_STEP or not steps_left:
            break
        tilt += min(max(step, -MAX_STEP), MAX_STEP)
        detected = _detect_at(detect, face, SMALL_SIDE, tilt)
    return best


def _detect_at(
    detect: Detect, face: Face, side: int, tilt: float, mirror: bool = False
) -> Face | None:
    """What the detector finds in the middle of the crop, once resized and with a tilt undone."""
    picture = resize(face.crop, side / len(face.crop))
    transform = derotation(picture, tilt, (side, side))
    if mirror:
        transform[0] = (0, 0, side - 1) - transform[0]
    if tilt or mirror:
        picture = np.asarray(cv2.warpAffine(picture, transform, (side, side)), np.uint8)
    middle = Box(*(side * share for share in (0.35, 0.35, 0.3, 0.3)))
    best = max(detect(picture), key=lambda each: each.box.overlap(middle), default=None)
    if best is None or best.box.overlap(middle) < 0.6:
        return None
    landmarks = transform_points(best.landmarks, inverse(transform)) * (len(face.crop) / side)
    order = [1, 0, 2, 4, 3] if mirror else slice(None)
    return replace(face, landmarks=landmarks[order], confidence=best.confidence)


def _tilt(face: Face) -> float:
    return tilt_of(face.landmarks)


def _confidence(face: Face | None) -> float:
    return face.confidence if face else 0
