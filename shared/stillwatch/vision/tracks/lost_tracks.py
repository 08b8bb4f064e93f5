"""Keeping a lost track open for as long as a new track could be its continuation."""

import math
from collections.abc import Collection

import numpy as np

from stillwatch.vision.tracks.tracking import Track

MAX_OFFSET, OFFSET_PER_SECOND = 0.75, 1.0
"""How far from its path a face may reappear, in face heights, and how much more for each second."""

MAX_GROWTH, GROWTH_PER_SECOND = 0.2, 0.4
"""The same for the logarithm of its change in size."""


class LostTracks:
    """Proposes continuations by time and place alone. Fusion then compares their faces."""

    def __init__(self, max_gap_seconds: float) -> None:
        self._max_gap_seconds = max_gap_seconds
        self._lost: list[Track] = []

    def add(self, track: Track) -> None:
        self._lost.append(track)

    def before(self, track: Track) -> tuple[Track, ...]:
        """The lost tracks that this one could continue."""
        return tuple(each for each in self._lost if self._could_continue(each, track))

    def close(self, seconds: float, unsampled: Collection[Track]) -> list[Track]:
        """Remove and return those that no new track, and none of `unsampled`, could continue."""
        closed = [
            each
            for each in self._lost
            if seconds - each.last_seen > self._max_gap_seconds
            and not any(self._could_continue(each, track) for track in unsampled)
        ]
        self._lost = [each for each in self._lost if each not in closed]
        return closed

    def _could_continue(self, lost: Track, track: Track) -> bool:
        gap, start = track.first_seen - lost.last_seen, track.first_box or track.box
        if not 0 < gap <= self._max_gap_seconds:
            return False
        before, after = max(lost.box.height, 1), max(start.height, 1)
        # The person may have walked on, or stopped anywhere along the way.
        path, moved = np.multiply(lost.velocity, gap), np.subtract(start.center, lost.box.center)
        along = np.clip(moved @ path / max(path @ path, 1e-9), 0, 1)
        offset = float(np.linalg.norm(moved - along * path)) / ((before + after) / 2)
        return (
            offset <= MAX_OFFSET + OFFSET_PER_SECOND * gap
            and abs(math.log(after / before)) <= MAX_GROWTH + GROWTH_PER_SECOND * gap
        )
