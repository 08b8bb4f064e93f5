"""Choosing which of a track's faces to encode. A face that is chosen is called a sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from stillwatch.vision.face import Face
from stillwatch.vision.quality import clarity


@dataclass(frozen=True)
class Sampling:
    """A recognizer's sampling rule. Each sample costs an encoding, and may be a false match."""

    gain: float = 1.35
    """A face is sent at once if its quality is this many times that of the best one sent."""
    interval: float = 1.5
    """Seconds after which the best face since the last sample is sent, better or not."""
    first_quality: float = 0.35
    """The first sample waits for this quality, but no longer than `interval` or the track's end."""
    last_gain: float = 0.9
    """When a track ends, its best unsent face is sent if it has this share of the best quality."""
    last_samples: int = 1
    """The most faces that are sent when a track ends."""
    target_evidence: float = 0
    """When a track ends, faces are sent until its evidence reaches this. Evidence is the sum of the
    samples' squared qualities, discounted for blur and darkness, so poor footage gets more."""
    spare_samples: int = 0
    """How many more faces are sent when a track ends near the threshold."""
    join_seconds: float = 0
    """How long a face may be out of sight for its next track to be joined to the last one."""
    matched_interval: float = 3.0
    """Seconds between samples of a matched track, which show whether it is still that person."""
    waits_for_end: bool = False
    """The recognizer may hold its decision, so it has to hear that the track has ended."""
    live_samples: int = 0
    """When `live`, up to this many of a track's good faces are sent as soon as they are seen."""
    early_evidence: float = 0
    """When `live`, the sample that brings the evidence to this is marked for an early decision."""
    live: bool = False
    """The source is a live camera, where a prompt alert is worth the extra samples."""


Refine = Callable[[Face], Face | None]

NEAR_RATIO, FAR_RATIO = 30, 300
"""A track is near the threshold if its false match rate is within NEAR_RATIO times the allowed
rate, and clearly no match beyond FAR_RATIO. `python -m tools.accuracy.walks DATA_FOLDER` measures
what they cost and find."""

MIN_SAMPLES = 6
"""A poor track gets this many of its last samples before it may be given up as no match."""


@dataclass(frozen=True)
class Sample:
    """A face, and the frame that it is from."""

    face: Face
    quality: float
    frame: int
    seconds: float
    early: bool = False
    """The track has enough evidence for a decision before it ends. At most one sample has this."""
    dispensable: bool = False
    """The sample can be skipped if the track is clearly no match."""
    spare: Refine | None = None
    """For a sample to encode only near the threshold: the function to refine it with then."""

    def if_worthwhile(self, rate_ratio: float | None) -> Sample | None:
        """The sample to encode, if any, given the track's false match rate over the allowed one."""
        if self.spare:
            near = rate_ratio is not None and 1 / NEAR_RATIO <= rate_ratio <= NEAR_RATIO
            face = self.spare(self.face) if near else None
            return replace(self, face=face, spare=None) if face else None
        far = rate_ratio is not None and rate_ratio > FAR_RATIO
        return None if self.dispensable and far else self


MIN_POOLED_QUALITY = 0.4
"""A face of less than this share of the best one's quality adds nothing to it."""

LIVE_QUALITY, LIVE_GAIN = 0.38, 0.85
"""On a live camera, a face is good if it has this quality and this share of the best one sent.

Chosen on the crowd clip; `python -m tests.benchmarks cameras` shows the delays that they give.
"""


class Sampler:
    """Applies the rule to one track."""

    def __init__(self, rule: Sampling, seconds: float, refine: Refine = lambda face: face) -> None:
        """`refine` finds exact landmarks for each face that is sent, and may reject it."""
        self.rule = rule
        self.matched = False
        self.has_sent = False
        self.best_quality = 0.0
        self._refine = refine
        self._held: list[Sample] = []
        """The best unsent faces, best first."""
        self._latest: Sample | None = None
        """The best face since the last sample."""
        self._best_sent = 0.0
        self._evidence_sent = 0.0
        self._sent_at = seconds
        self._max_held = rule.last_samples + rule.spare_samples
        self._live_samples_left = rule.live_samples if rule.live else 0

    def wants(self, quality: float) -> bool:
        """Whether a face of this quality could be sent."""
        full = len(self._held) >= self._max_held
        worst = self._held[-1].quality if full else 0
        return quality > min(worst, self._latest.quality if self._latest else 0)

    def hold(self, sample: Sample) -> None:
        self.best_quality = max(self.best_quality, sample.quality)
        ranked = sorted([*self._held, sample], key=lambda each: -each.quality)
        self._held = ranked[: self._max_held]
        if self._latest is None or sample.quality > self._latest.quality:
            self._latest = sample

    def take(self, seconds: float) -> Sample | None:
        """The best face since the last sample, if the rule says to send it now."""
        sample, rule = self._latest, self.rule
        if sample is None:
            return None
        interval = rule.matched_interval if self.matched else rule.interval
        needed = math.inf if self.matched else max(rule.gain * self._best_sent, rule.first_quality)
        good = sample.quality >= max(LIVE_QUALITY, LIVE_GAIN * self._best_sent)
        if good and self._live_samples_left and not self.matched:
            self._live_samples_left -= 1
        elif sample.quality < needed and seconds - self._sent_at < interval:
            return None
        self._latest, self._sent_at = None, seconds
        self._held = [each for each in self._held if each is not sample]
        before, sent = self._evidence_sent, self._send(sample)
        early = rule.live and before < rule.early_evidence <= self._evidence_sent
        return replace(sent, early=early) if sent else None

    def take_last(self, usual_quality: float = 0) -> list[Sample]:
        """The faces to send as the track ends. The best comes last, for an alert to show.

        A track far below the footage's `usual_quality` gets fewer: it is commonly a reflection, or
        a glimpse of someone who has a better track too.
        """
        relative_quality = min(self.best_quality / usual_quality, 1) if usual_quality else 1
        limit = 0 if self.matched else math.ceil(self.rule.last_samples * relative_quality**3)
        samples: list[Sample] = []
        for sample in self._held[:limit]:
            better = not samples and sample.quality >= self.rule.last_gain * self._best_sent
            wanted = self._evidence_sent < self.rule.target_evidence
            if not (better or (wanted and sample.quality >= MIN_POOLED_QUALITY * self._best_sent)):
                break
            self._held.pop(0)
            if sent := self._send(sample):
                samples.insert(0, sent)
        return [
            replace(sample, dispensable=MIN_SAMPLES <= index < len(samples) - 1)
            for index, sample in enumerate(samples)
        ]

    def take_spare(self, refine: Refine) -> list[Sample]:
        """After `take_last`: the next best faces, for a track that turns out to be near a match.

        `refine` is called only then, and in another thread, so it must not touch the scanner.
        """
        fair = [each for each in self._held if each.quality >= MIN_POOLED_QUALITY * self._best_sent]
        return [replace(each, spare=refine) for each in fair[: self.rule.spare_samples][::-1]]

    def _send(self, sample: Sample) -> Sample | None:
        face = self._refine(sample.face)
        if face is None:
            return None
        self.has_sent = True
        self._best_sent = max(self._best_sent, sample.quality)
        if self._evidence_sent < self.rule.target_evidence:
            self._evidence_sent += (sample.quality * clarity(face)) ** 2
        return replace(sample, face=face)
