"""From frames to the few faces of each track that are worth encoding."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import cut_face
from stillwatch.vision.media.video import Frame
from stillwatch.vision.quality import quality
from stillwatch.vision.tracks.joining import LostTracks
from stillwatch.vision.tracks.sampling import Sample, Sampler, Sampling
from stillwatch.vision.tracks.searching import FaceSearch
from stillwatch.vision.tracks.tracking import Track, Tracker


@dataclass(frozen=True)
class Update:
    """News of a track: a face to judge, its end, or both. A track's updates go in order."""

    track: Track
    look: Sample | None
    ended: bool
    earlier: tuple[Track, ...] = ()
    """With a look: the lost tracks, not yet ended, of which this one may be the rest."""


class Scanner:
    """Detects, tracks and samples one video's faces."""

    def __init__(self, detector: Detector, sampling: Sampling, smallest_face: int = 0) -> None:
        """`smallest_face` is in pixels of width; 0 suits it to the footage."""
        self._detector = detector
        self._sampling = sampling
        self._search = FaceSearch(detector, smallest_face)
        self._tracker = Tracker()
        self._lost = LostTracks(sampling.join_seconds)
        self._samplers: dict[Track, Sampler] = {}
        self._recent_qualities: deque[float] = deque(maxlen=12)
        """The best of each track that ended lately."""
        self.visible: list[Track] = []
        """The tracks seen in the last frame."""

    def scan(self, frame: Frame) -> list[Update]:
        """The frame's news. A track that ends may have several last looks."""
        updates = self._end(self._tracker.drop_lost(frame.seconds))
        detections = self._search.faces(frame, [track.box for track in self._tracker.tracks])
        self.visible = self._tracker.update(detections, frame.seconds)
        for track, detection in zip(self.visible, detections, strict=True):
            if track.has_left:
                continue
            if track not in self._samplers:
                self._samplers[track] = Sampler(self._sampling, frame.seconds, self._search.refine)
            sampler = self._samplers[track]
            if sampler.wants(worth := quality(detection)):
                face = cut_face(frame.image, detection)
                sampler.hold(Sample(face, worth, frame.index, frame.seconds))
        if self._sampling.live:
            height, width = frame.image.shape[:2]
            updates += self._end(self._tracker.see_off(width, height))
        due = ((track, sampler.take(frame.seconds)) for track, sampler in self._samplers.items())
        updates += [self._update(track, look) for track, look in due if look]
        return updates + self._close(frame.seconds)

    def scan_all(self, frames: Iterable[Frame]) -> Iterator[Update]:
        """Scan each frame as its news is asked for, then end every track."""
        for frame in frames:
            yield from self.scan(frame)
        yield from self.finish()

    def finish(self) -> list[Update]:
        """End every track."""
        return self._end(self._tracker.drop_lost(math.inf)) + self._close(math.inf)

    def set_matched(self, track: Track, matched: bool) -> None:
        """A matched track needs few looks."""
        if sampler := self._samplers.get(track):
            sampler.matched = matched

    def _end(self, tracks: list[Track]) -> list[Update]:
        updates = []
        for track in tracks:
            if (sampler := self._samplers.pop(track, None)) is None:
                continue
            self._recent_qualities.append(sampler.best_quality)
            recent = sorted(self._recent_qualities)
            looks = sampler.take_last(recent[len(recent) * 2 // 3])
            if looks:
                # The best face stays last: the evidence is pooled around it, and an alert shows it.
                looks[-1:-1] = sampler.take_spare(self._detector.refine)
            if self._sampling.join_seconds and sampler.has_sent and not track.has_left:
                if looks and self._sampling.live:
                    # Its end has to wait, but someone is waiting for the alert too.
                    looks[-1] = replace(looks[-1], early=True)
                updates += [self._update(track, look) for look in looks]
                self._lost.add(track)
            else:
                updates += [self._update(track, look) for look in looks[:-1]]
                updates.append(self._update(track, looks[-1] if looks else None, ended=True))
        return updates

    def _update(self, track: Track, look: Sample | None, *, ended: bool = False) -> Update:
        return Update(track, look, ended, self._lost.before(track))

    def _close(self, seconds: float) -> list[Update]:
        unjudged = [track for track, sampler in self._samplers.items() if not sampler.has_sent]
        return [Update(track, None, ended=True) for track in self._lost.close(seconds, unjudged)]
