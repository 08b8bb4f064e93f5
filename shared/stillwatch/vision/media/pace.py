"""Numbering and timing frames, and picking them at a steady rate."""

import math


class Pace:
    """Picks the frames to search, at most `per_second` of them. Those frames are called due."""

    def __init__(self, per_second: float) -> None:
        self._step = 1 / per_second
        self._next = -math.inf

    def is_early(self, seconds: float) -> bool:
        return seconds < self._next - 0.005

    def is_due(self, seconds: float) -> bool:
        """Whether to take this frame. If so, the wait for the next begins."""
        if self.is_early(seconds):
            return False
        on_time = seconds < self._next + self._step
        self._next = (self._next if on_time else seconds) + self._step
        return True


class FrameClock:
    """Counts a file's frames in presentation order, and gives them times that never go back."""

    def __init__(self, rate: float, seconds_per_tick: float) -> None:
        self._rate = rate
        self._seconds_per_tick = seconds_per_tick
        self.frames = 0
        self.timestamp: int | None = None
        self.seconds = 0.0
        """The time of the last frame counted, since the first one."""

    def seconds_at(self, timestamp: int | None) -> float:
        """The time that the next frame would get, if it had this timestamp."""
        if not self.frames:
            return 0.0
        # Clocks jump where recordings were joined, and raw streams have none.
        if timestamp is None or self.timestamp is None:
            return self.seconds + 1 / self._rate
        # A difference of two times, unlike a rounded step, adds up to whole seconds exactly.
        step = timestamp * self._seconds_per_tick - self.timestamp * self._seconds_per_tick
        return self.seconds + (step if step > 0 else 1 / self._rate)

    def count(self, timestamp: int | None) -> float:
        """Count a frame, and give its seconds."""
        self.seconds, self.timestamp = self.seconds_at(timestamp), timestamp
        self.frames += 1
        return self.seconds
