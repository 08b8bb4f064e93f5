"""Learning how a video's faces are tilted, since a detector misses many that are not upright."""

import math
from collections import deque
from collections.abc import Callable
from statistics import median_low

from stillwatch.vision.alignment import whole_tilt
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Detection, Face, confidence_at, cut_face, distinct
from stillwatch.vision.media.video import Frame
from stillwatch.vision.rotation import wrap_degrees
from stillwatch.vision.stills import HEAD_TILTS

SearchAt = Callable[[float, float], list[Detection]]
"""Searches the frame at a tilt in degrees, and at a share of the usual scale."""

SWEEP_SCALE = 0.7
"""A sweep searches at each of HEAD_TILTS. At this scale, it costs two upright searches."""

MIN_INTERVAL, MAX_INTERVAL = 0.3, 8.0
"""Seconds between sweeps. The interval doubles from one to the other, separately for the frames
that show a face and those that do not, so that a video's first faces get several sweeps."""

MIN_TILT = 20
"""In degrees. An upright search does well enough on a face that is tilted less."""

MIN_CONFIDENCE = 0.85
"""The tilt of a face with a lower confidence is ignored."""

RECENT_FACES = 5
"""The camera's roll is the median tilt of this many faces."""

SECONDS_PER_SIGHTING, MAX_SECONDS = 10, 24 * 3600
"""Each tilted face extends the tilted search by this long, and each upright one halves the time
left. So a camera's roll is remembered between people, and one tilted head is soon forgotten."""


class TiltSearch:
    """Learns the one tilt, if any, at which a video should be searched besides upright.

    The upright search never stops, so a wrong tilt costs time and loses no face.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._degrees = 0.0
        self._seconds = 0.0
        self._kept_until = -math.inf
        self._recent = deque([0.0] * RECENT_FACES, maxlen=RECENT_FACES)
        self._swept_at = -math.inf
        self._intervals = {True: MIN_INTERVAL, False: MIN_INTERVAL}
        """The current interval, by whether a face is in view."""

    def faces(self, frame: Frame, upright: list[Detection], search: SearchAt) -> list[Detection]:
        """The faces of the `upright` search, and those that are better found at a tilt."""
        self._seconds = frame.seconds
        if frame.seconds >= self._kept_until:
            self._degrees = 0
        found = distinct(upright + search(self._degrees, 1)) if self._degrees else upright
        interval = self._intervals[bool(found)]
        if frame.seconds - self._swept_at < interval:
            return found
        self._swept_at = frame.seconds
        self._intervals[bool(found)] = min(2 * interval, MAX_INTERVAL)
        swept = [each for tilt in HEAD_TILTS for each in search(tilt, SWEEP_SCALE)]
        better = [each for each in swept if each.confidence > confidence_at(each.box, found)]
        best = max(better, key=lambda each: each.confidence, default=None)
        face = self._detector.refine(cut_face(frame.image, best)) if best else None
        if not face or face.confidence < MIN_CONFIDENCE or abs(whole_tilt(face)) < MIN_TILT:
            return found
        self._follow(whole_tilt(face))
        return distinct(found + search(self._degrees, 1))

    def record(self, face: Face) -> None:
        """Learn from a face with exact landmarks."""
        if face.confidence < MIN_CONFIDENCE:
            return
        self._recent.append(tilt := whole_tilt(face))
        roll = median_low(self._recent)
        if abs(roll) >= MIN_TILT:
            self._follow(roll)
        elif abs(tilt) < MIN_TILT:
            self._kept_until = (self._kept_until + self._seconds) / 2

    def _follow(self, degrees: float) -> None:
        left = max(self._kept_until - self._seconds, 0)
        change = wrap_degrees(degrees - self._degrees)
        if self._degrees and abs(change) < 2 * MIN_TILT:
            # Each new tilt is a new size of picture, which costs the detector time.
            self._degrees += change / 2 if abs(change) > MIN_TILT / 2 else 0
        else:
            self._degrees, left = degrees, 0
        self._kept_until = self._seconds + min(left + SECONDS_PER_SIGHTING, MAX_SECONDS)
