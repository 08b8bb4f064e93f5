"""Which of a track's faces are worth encoding."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from stillwatch.vision.face import Face
from stillwatch.vision.quality import clarity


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
    last_looks: int = 1
    """The most faces that go when a track ends."""
    enough: float = 0
    """When a track ends, faces go until the squared qualities of all those sent sum to this.

    Blurred and dark faces count for less, so poor footage gets more looks to pool.
    """
    spare_looks: int = 0
    """How many more faces go when a track ends near the threshold."""
    join_seconds: float = 0
    """How long a face may be out of sight for its next track to be joined to the last one."""
    matched_interval: float = 3.0
    """Seconds between looks at a matched track, which show whether it is still that person."""
    waits_for_end: bool = False
    """The recognizer may hold its decision, so it has to hear that the track has ended."""
    live_looks: int = 0
    """When `live`, up to this many of a track's good faces go as soon as they are seen."""
    early: float = 0
    """When `live`, the look that brings the squared qualities sent to this is marked `early`."""
    live: bool = False
    """Someone is waiting for the alert, which is worth more looks than a recording gets."""


Refine = Callable[[Face], Face | None]

NEAR, FAR = 30, 300
"""A track is near the threshold if its stranger rate is within the first of these times the rate
allowed, and plainly no match beyond the second. `python -m tools.accuracy.walks DATA_FOLDER` shows
what they cost and find."""

MIN_LOOKS = 6
"""A poor track gets this many of its last looks before it may be given up as no match."""


@dataclass(frozen=True)
class Sample:
    """A face, and the frame that it is from."""

    face: Face
    quality: float
    frame: int
    seconds: float
    early: bool = False
    """The track has shown enough to be worth deciding on, though it goes on. Once at most."""
    dispensable: bool = False
    """It is not worth encoding if the track is plainly no match."""
    spare: Refine | None = None
    """Set if it is worth encoding only near the threshold, and is to be refined only then."""

    def if_worthwhile(self, shortfall: float | None) -> Sample | None:
        """The look to encode, given the track's stranger rate so far over the rate allowed."""
        if self.spare:
            near = shortfall is not None and 1 / NEAR <= shortfall <= NEAR
            face = self.spare(self.face) if near else None
            return replace(self, face=face, spare=None) if face else None
        return None if self.dispensable and shortfall is not None and shortfall > FAR else self


WORTH_POOLING = 0.4
"""A face of less than this share of the best one's quality adds nothing to it."""

LIVE_QUALITY, LIVE_GAIN = 0.38, 0.85
"""A good face has this quality, and this share of the best one sent.

Chosen on the crowd clip; `python -m tests.benchmarks cameras` shows the delays that they give.
"""


class Sampler:
    """Applies the rule to one track."""

    def __init__(self, rule: Sampling, seconds: float, refine: Refine = lambda face: face) -> None:
        """`refine` is a closer look at each face that goes, which may find none there."""
        self.rule = rule
        self.matched = False
        self.has_sent = False
        self.best_quality = 0.0
        self._refine = refine
        self._held: list[Sample] = []
        """The best unsent faces, best first."""
        self._latest: Sample | None = None
        """The best face since the last look."""
        self._best_sent = 0.0
        self._sum_sent = 0.0
        self._sent_at = seconds
        self._max_held = rule.last_looks + rule.spare_looks
        self._live_looks = rule.live_looks if rule.live else 0

    def wants(self, quality: float) -> bool:
        """Whether a face of this quality could be sent."""
        full = len(self._held) >= self._max_held
        worst = self._held[-1].quality if full else 0
        return quality > min(worst, self._latest.quality if self._latest else 0)

    def hold(self, look: Sample) -> None:
        self.best_quality = max(self.best_quality, look.quality)
        ranked = sorted([*self._held, look], key=lambda each: -each.quality)
        self._held = ranked[: self._max_held]
        if self._latest is None or look.quality > self._latest.quality:
            self._latest = look

    def take(self, seconds: float) -> Sample | None:
        """The waiting face, if its time has come."""
        look, rule = self._latest, self.rule
        if look is None:
            return None
        interval = rule.matched_interval if self.matched else rule.interval
        needed = math.inf if self.matched else max(rule.gain * self._best_sent, rule.first_quality)
        good = look.quality >= max(LIVE_QUALITY, LIVE_GAIN * self._best_sent)
        if good and self._live_looks and not self.matched:
            self._live_looks -= 1
        elif look.quality < needed and seconds - self._sent_at < interval:
            return None
        self._latest, self._sent_at = None, seconds
        self._held = [each for each in self._held if each is not look]
        before, sent = self._sum_sent, self._send(look)
        early = rule.live and before < rule.early <= self._sum_sent
        return replace(sent, early=early) if sent else None

    def take_last(self, usual_quality: float = 0) -> list[Sample]:
        """The faces to send as the track ends. The best comes last, for an alert to show.

        A track far below the footage's `usual_quality` gets fewer: it is commonly a reflection, or
        a glimpse of someone who has a better track too.
        """
        standing = min(self.best_quality / usual_quality, 1) if usual_quality else 1
        most = 0 if self.matched else math.ceil(self.rule.last_looks * standing**3)
        looks: list[Sample] = []
        for look in self._held[:most]:
            better = not looks and look.quality >= self.rule.last_gain * self._best_sent
            wanted = self._sum_sent < self.rule.enough
            if not (better or (wanted and look.quality >= WORTH_POOLING * self._best_sent)):
                break
            self._held.pop(0)
            if sent := self._send(look):
                looks.insert(0, sent)
        return [
            replace(look, dispensable=MIN_LOOKS <= index < len(looks) - 1)
            for index, look in enumerate(looks)
        ]

    def take_spare(self, refine: Refine) -> list[Sample]:
        """After `take_last`: the next best faces, for a track that turns out to be near a match.

        `refine` is called only then, and in another thread, so it must not touch the scanner.
        """
        fair = [each for each in self._held if each.quality >= WORTH_POOLING * self._best_sent]
        return [replace(each, spare=refine) for each in fair[: self.rule.spare_looks][::-1]]

    def _send(self, look: Sample) -> Sample | None:
        face = self._refine(look.face)
        if face is None:
            return None
        self.has_sent = True
        self._best_sent = max(self._best_sent, look.quality)
        if self._sum_sent < self.rule.enough:
            self._sum_sent += (look.quality * clarity(face)) ** 2
        return replace(look, face=face)
