"""From frames to the few faces of each track that are worth encoding."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import cut_face
from stillwatch.vision.media.video import Frame
from stillwatch.vision.quality import quality
from stillwatch.vision.tracks.face_search import FaceSearch
from stillwatch.vision.tracks.lost_tracks import LostTracks
from stillwatch.vision.tracks.sampling import Sample, Sampler, Sampling
from stillwatch.vision.tracks.tracking import Track, Tracker


@dataclass(frozen=True)
class Update:
    """A track's next sample, its end, or both. A track's updates must be handled in order."""

    track: Track
    sample: Sample | None
    ended: bool
    earlier: tuple[Track, ...] = ()
    """The lost tracks, not yet ended, that this one may continue."""


class Scanner:
    """Detects, tracks and samples one video's faces."""

    def __init__(self, detector: Detector, sampling: Sampling, smallest_face: int = 0) -> None:
        """`smallest_face` is a width in pixels. With 0, it adapts to the footage."""
        self._detector = detector
        self._sampling = sampling
        self._search = FaceSearch(detector, smallest_face)
        self._tracker = Tracker()
        self._lost = LostTracks(sampling.join_seconds)
        self._samplers: dict[Track, Sampler] = {}
        self._recent_qualities: deque[float] = deque(maxlen=12)
        """The best quality of each track that ended lately."""
        self.visible: list[Track] = []
        """The tracks seen in the last frame."""

    def scan(self, frame: Frame) -> list[Update]:
        """The frame's updates. A track that ends may have several last samples."""
        updates = self._end(self._tracker.drop_lost(frame.seconds))
        detections = self._search.faces(frame, [track.box for track in self._tracker.tracks])
        self.visible = self._tracker.update(detections, frame.seconds)
        for track, detection in zip(self.visible, detections, strict=True):
            if track.has_left:
                continue
            if track not in self._samplers:
                self._samplers[track] = Sampler(self._sampling, frame.seconds, self._search.refine)
            sampler = self._samplers[track]
            if sampler.wants(score := quality(detection)):
                face = cut_face(frame.image, detection)
                sampler.hold(Sample(face, score, frame.index, frame.seconds))
        if self._sampling.live:
            height, width = frame.image.shape[:2]
            updates += self._end(self._tracker.mark_leaving(width, height))
        due = ((track, sampler.take(frame.seconds)) for track, sampler in self._samplers.items())
        updates += [self._update(track, sample) for track, sample in due if sample]
        return updates + self._close(frame.seconds)

    def scan_all(self, frames: Iterable[Frame]) -> Iterator[Update]:
        """Scan the frames lazily, then end every track."""
        for frame in frames:
            yield from self.scan(frame)
        yield from self.finish()

    def finish(self) -> list[Update]:
        """End every track."""
        return self._end(self._tracker.drop_lost(math.inf)) + self._close(math.inf)

    def set_matched(self, track: Track, matched: bool) -> None:
        """Say whether a track has matched someone. A matched track is sampled less often."""
        if sampler := self._samplers.get(track):
            sampler.matched = matched

    def _end(self, tracks: list[Track]) -> list[Update]:
        updates = []
        for track in tracks:
            if (sampler := self._samplers.pop(track, None)) is None:
                continue
            self._recent_qualities.append(sampler.best_quality)
            recent = sorted(self._recent_qualities)
            samples = sampler.take_last(recent[len(recent) * 2 // 3])
            if samples:
                # The best face stays last: the evidence is pooled around it, and an alert shows it.
                samples[-1:-1] = sampler.take_spare(self._detector.refine)
            if self._sampling.join_seconds and sampler.has_sent and not track.has_left:
                if samples and self._sampling.live:
                    # The track stays open for joining, so ask for an early decision on it now.
                    samples[-1] = replace(samples[-1], early=True)
                updates += [self._update(track, sample) for sample in samples]
                self._lost.add(track)
            else:
                updates += [self._update(track, sample) for sample in samples[:-1]]
                updates.append(self._update(track, samples[-1] if samples else None, ended=True))
        return updates

    def _update(self, track: Track, sample: Sample | None, *, ended: bool = False) -> Update:
        return Update(track, sample, ended, self._lost.before(track))

    def _close(self, seconds: float) -> list[Update]:
        unsampled = [track for track, sampler in self._samplers.items() if not sampler.has_sent]
        return [Update(track, None, ended=True) for track in self._lost.close(seconds, unsampled)]
