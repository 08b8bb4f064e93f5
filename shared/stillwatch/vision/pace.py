"""Picking frames at a steady rate."""

import math


class Pace:
    def __init__(self, per_second: float) -> None:
        self._step = 1 / per_second
        self._next = -math.inf

    def is_due(self, seconds: float) -> bool:
        if seconds < self._next - 0.005:
            return False
        on_time = seconds < self._next + self._step
        self._next = (self._next if on_time else seconds) + self._step
        return True
