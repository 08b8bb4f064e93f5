"""Tells a fusion that is too slow from one that is down, or is catching up after an outage."""

import math
import time

MAX_DELAY_SECONDS = 2.0
"""If faces wait longer than this while fusion is answering, it cannot keep up.

Their number would not show that: a crowd brings many at once, and a match makes most needless.
"""

OUTAGE_SECONDS = 2.0
"""Fusion counts as down when it has not answered for this long."""


class OverloadDetector:
    """`delay` is always how long the oldest buffered face has waited."""

    def __init__(self) -> None:
        self._answered_at = -math.inf
        self._outage_delay = 0.0
        """The delay that the last outage left behind: the shortest that has been seen since."""

    def note_answer(self, delay: float) -> None:
        self._outage_delay = min(delay, self._outage_delay) if self._answering() else delay
        self._answered_at = time.monotonic()

    def overloaded(self, delay: float) -> bool:
        return self._answering() and delay > self._outage_delay + MAX_DELAY_SECONDS

    def _answering(self) -> bool:
        return time.monotonic() - self._answered_at < OUTAGE_SECONDS
