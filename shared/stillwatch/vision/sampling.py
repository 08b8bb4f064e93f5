"""Which of a track's faces are worth encoding."""

import math
from dataclasses import dataclass

from stillwatch.vision.face import Face


@dataclass(frozen=True)
class Sampling:
    """A recognizer's rule. Each look costs an encoding, and gives a stranger one more chance."""

    gain: float = 1.35
    """A face is sent at once if its quality is this many times that of the best one sent."""
    interval: float = 1.5
    """Seconds after which the best face since the last look is sent, better or not."""
    first_quality: float = 0.35
    """The first look waits for this quality, but no longer than `interval` or the track's end."""
    last_gain: float = 0.9
    """When a track ends, its best unsent face goes if it is this many times the best one sent."""
    matched_interval: float = 3.0
    """Seconds between looks at a matched track, which show whether it is still that person."""
    waits_for_end: bool = False
    """The recognizer may hold its decision, so it has to hear that the track has ended."""


@dataclass(frozen=True)
class Look:
    """A face, and the frame that it is from."""

    face: Face
    quality: float
    frame: int
    seconds: float


class Sampler:
    """Applies the rule to one track."""

    def __init__(self, rule: Sampling, seconds: float) -> None:
        self.rule = rule
        self.matched = False
        self._held: Look | None = None
        self._best_sent = 0.0
        self._sent_at = seconds

    def wants(self, quality: float) -> bool:
        """Whether a face of this quality would be the best one waiting."""
        return quality > (self._held.quality if self._held else 0)

    def hold(self, look: Look) -> None:
        self._held = look

    def take(self, seconds: float, ended: bool) -> Look | None:
        """The waiting face, if its time has come."""
        look, rule = self._held, self.rule
        if look is None:
            return None
        overdue = seconds - self._sent_at >= (
            rule.matched_interval if self.matched else rule.interval
        )
        if self.matched:
            needed = math.inf
        elif ended:
            needed = rule.last_gain * self._best_sent
        else:
            needed = max(rule.gain * self._best_sent, rule.first_quality)
        if look.quality < needed and (ended or not overdue):
            return None
        self._held, self._sent_at = None, seconds
        self._best_sent = max(self._best_sent, look.quality)
        return look
