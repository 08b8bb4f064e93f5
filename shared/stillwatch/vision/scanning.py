"""From frames to the few faces of each track that are worth encoding."""

import math
from dataclasses import dataclass, replace

from stillwatch.vision.detector import Detector
from stillwatch.vision.face import Box, Detection, cut_face, resize
from stillwatch.vision.motion import Motion
from stillwatch.vision.quality import quality
from stillwatch.vision.sampling import Look, Sampler, Sampling
from stillwatch.vision.stills import detect_from
from stillwatch.vision.tracking import Track, Tracker
from stillwatch.vision.video import Frame

WINDOW_STEP = 64
"""Searched windows grow in steps, since each new size costs the detector some preparation."""


@dataclass(frozen=True)
class Update:
    """News of a track: a face to judge, its end, or both."""

    track: Track
    look: Look | None
    ended: bool


class Scanner:
    """Detects, tracks and samples one video's faces."""

    def __init__(self, detector: Detector, sampling: Sampling, smallest_face: int = 0) -> None:
        """`smallest_face` is in pixels of width; 0 suits it to the footage."""
        self._detector = detector
        self._sampling = sampling
        self._smallest_face = smallest_face
        self._motion = Motion()
        self._tracker = Tracker()
        self._samplers: dict[Track, Sampler] = {}
        self.visible: list[Track] = []
        """The tracks seen in the last frame."""

    def scan(self, frame: Frame) -> list[Update]:
        detections = self._detect(frame)
        lost = self._tracker.drop_lost(frame.seconds)
        self.visible = self._tracker.update(detections, frame.seconds)
        for track, detection in zip(self.visible, detections, strict=True):
            sampler = self._samplers.setdefault(track, Sampler(self._sampling, frame.seconds))
            if sampler.wants(worth := quality(detection)):
                face = cut_face(frame.image, detection)
                sampler.hold(Look(face, worth, frame.index, frame.seconds))
        updates = [self._update(track, frame.seconds, ended=True) for track in lost]
        ongoing = (self._update(track, frame.seconds, ended=False) for track in self._samplers)
        return updates + [update for update in ongoing if update.look]

    def finish(self) -> list[Update]:
        """End every track."""
        lost = self._tracker.drop_lost(math.inf)
        return [self._update(track, track.last_seen, ended=True) for track in lost]

    def set_matched(self, track: Track, matched: bool) -> None:
        """A matched track needs few looks."""
        if sampler := self._samplers.get(track):
            sampler.matched = matched

    def _update(self, track: Track, seconds: float, ended: bool) -> Update:
        sampler = self._samplers.pop(track) if ended else self._samplers[track]
        look = sampler.take(seconds, ended)
        face = self._detector.refine(look.face) if look else None
        return Update(track, replace(look, face=face) if look and face else None, ended)

    def _detect(self, frame: Frame) -> list[Detection]:
        """Search where something has moved or a face was last seen, and nowhere else."""
        scale = self._scale(*frame.image.shape[:2])
        image = resize(frame.image, scale)
        areas = [Box(*(side * scale for side in track.box)) for track in self._tracker.tracks]
        if moved := self._motion.changed(image):
            areas.append(moved)
        if not areas:
            return []
        height, width = image.shape[:2]
        left, right = _span([(area.x, area.width) for area in areas], width)
        top, bottom = _span([(area.y, area.height) for area in areas], height)
        found = detect_from(self._detector, image[top:bottom, left:right], 1)
        return [each.moved(1 / scale, left / scale, top / scale) for each in found]

    def _scale(self, height: int, width: int) -> float:
        longer = max(height, width)
        smallest = self._smallest_face or (12 if longer <= 560 else max(24, longer / 80))
        return min(self._detector.smallest_face / smallest, 1)


def _span(extents: list[tuple[float, float]], limit: int) -> tuple[int, int]:
    """A stretch of one axis that covers each start and length, with a margin."""
    margin = 12
    start = max(min(first for first, _ in extents) - margin, 0)
    stop = min(max(first + length for first, length in extents) + margin, limit)
    length = min(WINDOW_STEP * max(math.ceil((stop - start) / WINDOW_STEP), 1), limit)
    first = min(max(round((start + stop - length) / 2), 0), limit - length)
    return first, first + length
