"""Following each face from one searched frame to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from stillwatch.vision.face import Box, Detection

LOST_AFTER_SECONDS = 0.7
"""The timeout after a search has missed a face. A longer one causes more identity switches."""

MAX_GAP_SECONDS = 2.5
"""The longest gap between two searched frames that a track survives."""

MAX_MOVE = 1.1
"""The gate around the predicted place, in face heights. A change of size counts as distance."""

MAX_FIRST_MOVE = 10
"""The gate before a track's velocity is known, in face heights a second: a brisk walk."""

AMBIGUITY_MARGIN = 0.2
"""Where two tracks fit a face within this much, neither gets it. A broken track costs one more
sample, but an identity switch could put one person's name on another."""

LEAVING_SECONDS, LEAVING_SHARE, LEAVING_STEP = 0.2, 0.4, 0.1
"""A face is leaving if, LEAVING_SECONDS ahead, LEAVING_SHARE of its width will be past the edge; or
any of it, once a search has missed it. It must also move outward by LEAVING_STEP of its width, so
that a face that only jitters at the edge does not count."""

STALENESS = 1.5
"""The cost added for each second unseen, which favors the tracks that were seen most recently."""


@dataclass(eq=False)
class Track:
    """One face's path."""

    number: int
    box: Box
    first_seen: float
    last_seen: float
    sightings: int = 1
    velocity: tuple[float, float] = (0, 0)
    """In pixels a second."""
    left_at: float = math.inf
    first_box: Box | None = None

    @property
    def has_left(self) -> bool:
        return self.left_at < math.inf

    def predicted(self, seconds: float) -> Box:
        # People stop and turn, so an old velocity is followed only so far.
        elapsed = min(seconds - self.last_seen, 0.4)
        x, y = (speed * elapsed for speed in self.velocity)
        return self.box._replace(x=self.box.x + x, y=self.box.y + y)

    def gate(self, seconds: float) -> float:
        """How far from the predicted place a face may be this one."""
        elapsed = seconds - self.last_seen
        if self.sightings == 1 and elapsed < 0.3:
            return max(MAX_FIRST_MOVE * elapsed, MAX_MOVE)
        return MAX_MOVE

    def extend(self, box: Box, seconds: float) -> None:
        elapsed = max(seconds - self.last_seen, 1e-3)
        weight = 1 if self.sightings == 1 else 0.6
        x, y = (
            (1 - weight) * speed + weight * (now - before) / elapsed
            for speed, now, before in zip(self.velocity, box.center, self.box.center, strict=True)
        )
        self.box, self.last_seen, self.velocity = box, seconds, (x, y)
        self.sightings += 1


class Tracker:
    """Assigns each detection to the track that clearly fits it best, or else to a new one."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._started = 0
        self._searched_at = -math.inf
        self._ambiguous: set[Track] = set()

    def update(self, detections: Sequence[Detection], seconds: float) -> list[Track]:
        """The track of each detection, in order."""
        self._searched_at = seconds
        open_tracks = (track for track in self.tracks if track not in self._ambiguous)
        expected = [(track, track.predicted(seconds)) for track in open_tracks]
        pairs = [
            (cost + STALENESS * (seconds - track.last_seen), track, index)
            for index, detection in enumerate(detections)
            for track, box in expected
            if (cost := _distance(box, detection.box)) < track.gate(seconds)
        ]
        pairs.sort(key=lambda pair: pair[0])
        assigned: dict[int, Track] = {}
        while pairs:
            cost, track, index = pairs.pop(0)
            rivals = {
                other
                for other_cost, other, other_index in pairs
                if other_index == index and other_cost < cost + AMBIGUITY_MARGIN
            }
            pairs = [pair for pair in pairs if pair[2] != index and pair[1] is not track]
            if rivals:
                # One of these tracks has lost its face, and could latch on to someone else's.
                self._ambiguous |= {track, *rivals}
            else:
                track.extend(detections[index].box, seconds)
                assigned[index] = track
        self._ambiguous -= set(assigned.values())
        return [
            assigned.get(index) or self._start(detection.box, seconds)
            for index, detection in enumerate(detections)
        ]

    def drop_lost(self, seconds: float) -> list[Track]:
        """End, and return, the tracks that were ambiguous or have not been seen for a while."""
        lost = [track for track in self.tracks if self._is_lost(track, seconds)]
        self._ambiguous = set()
        self.tracks = [track for track in self.tracks if track not in lost]
        return lost

    def mark_leaving(self, width: int, height: int) -> list[Track]:
        """Mark, and return, the tracks that are leaving the picture, without waiting to lose them.

        Each stays for one more search, so that its last sliver does not start a track of its own.
        """

        def outside(box: Box) -> float:
            beyond = max(-box.x, -box.y, box.x + box.width - width, box.y + box.height - height)
            return beyond / max(box.width, 1)

        def is_leaving(track: Track) -> bool:
            ahead = outside(track.predicted(track.last_seen + LEAVING_SECONDS))
            min_share = 0 if track.last_seen < self._searched_at else LEAVING_SHARE
            return ahead > max(outside(track.box) + LEAVING_STEP, min_share)

        leaving = [track for track in self.tracks if not track.has_left and is_leaving(track)]
        for track in leaving:
            track.left_at = self._searched_at
        return leaving

    def _is_lost(self, track: Track, seconds: float) -> bool:
        missed = track.last_seen < self._searched_at
        timeout = LOST_AFTER_SECONDS if missed else MAX_GAP_SECONDS
        gone = seconds - track.left_at > 1.5 * LEAVING_SECONDS
        return gone or track in self._ambiguous or seconds - track.last_seen > timeout

    def _start(self, box: Box, seconds: float) -> Track:
        self._started += 1
        self.tracks.append(Track(self._started, box, seconds, seconds, first_box=box))
        return self.tracks[-1]


def _distance(expected: Box, seen: Box) -> float:
    size = max((expected.height + seen.height) / 2, 1)
    growth = math.log(max(seen.height, 1) / max(expected.height, 1))
    return math.dist(expected.center, seen.center) / size + 1.2 * abs(growth)
