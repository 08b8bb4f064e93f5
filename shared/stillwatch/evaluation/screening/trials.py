"""Counting a method's false alarms and misses over the passages of a screening test."""

from collections.abc import Callable, Container, Iterable
from functools import cached_property
from typing import NamedTuple

from stillwatch.evaluation.estimates import Estimate, rate_of
from stillwatch.evaluation.metrics import NEVER, Scores, summarize_people
from stillwatch.evaluation.screening.passages import Passage, PassageResult


class Trial(NamedTuple):
    """One passage against one list."""

    passage: Passage
    is_listed: bool
    outcome: PassageResult

    @property
    def person(self) -> str:
        return self.passage.first.person

    @property
    def score(self) -> float:
        """A listed person has to be named rightly; any name for a stranger is a false alarm."""
        if self.is_listed:
            return self.outcome.scores.get(self.person, NEVER)
        return max(self.outcome.scores.values(), default=NEVER)


class Errors(NamedTuple):
    """FPIR and FNIR. Each is None if there was no trial of its kind."""

    false_alarms: Estimate | None
    missed: Estimate | None


class TrialSet:
    """The trials of one method at one list size, or a part of them."""

    def __init__(self, trials: Iterable[Trial]) -> None:
        self._trials = list(trials)
        self.listed = [trial for trial in self._trials if trial.is_listed]
        # Counting impostors whose face was never found would understate the FPIR.
        self.impostors = [t for t in self._trials if not t.is_listed and t.passage.sightings]

    def among(self, passages: Container[Passage]) -> TrialSet:
        return TrialSet(trial for trial in self._trials if trial.passage in passages)

    @cached_property
    def scores(self) -> Scores:
        return Scores([t.score for t in self.listed], [t.score for t in self.impostors])

    def summary(self) -> list[Estimate]:
        """Splits reuse the same people, so the standard errors come from resampling people."""
        trials = self.listed + self.impostors
        scores, is_listed, people = zip(
            *((t.score, t.is_listed, t.person) for t in trials), strict=True
        )
        return summarize_people(scores, is_listed, people)

    def as_decided(self, setting: int) -> Errors:
        """The errors of the method's own decisions, at one of its settings."""
        return Errors(
            _share(self.impostors, lambda trial: trial.outcome.named[setting] is not None),
            _share(self.listed, lambda trial: trial.outcome.named[setting] != trial.person),
        )

    def misnamed(self, setting: int) -> Estimate | None:
        """The misses in which a listed person got another's name."""
        return _share(self.listed, lambda t: t.outcome.named[setting] not in (None, t.person))

    def tuned_to(self, rate: float, part: TrialSet | None = None) -> Errors:
        """The errors of all trials, or of a `part`, with the threshold set to this FPIR on all."""
        threshold, part = self.scores.threshold_at(rate), part or self
        return Errors(
            _share(part.impostors, lambda trial: trial.score > threshold),
            _share(part.listed, lambda trial: trial.score <= threshold),
        )


def _share(trials: list[Trial], happened: Callable[[Trial], bool]) -> Estimate | None:
    if not trials:
        return None
    return rate_of([happened(trial) for trial in trials], [trial.person for trial in trials])
