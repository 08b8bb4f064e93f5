"""Suppressing a match whose face is more like a negative: the face of a rejected alert.

A negative is fitted like a person, and scored on the same probes. Scores are compared as -log10 of
their FMR. `python -m tools.accuracy.negatives DATA fit` shows how the constants were chosen.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE, Conditions, Match


class NegativeScores(NamedTuple):
    """A face's scores against the person whom it matched, and against their nearest negative."""

    to_person: float
    negative_id: str
    to_negative: float
    excess: float
    """How many powers of ten the match's FPIR is under the rate set, or the default if that is
    lower. Unlike `to_person`, this allows for the length of the list."""


@dataclass(frozen=True)
class Rule:
    strict: float = 3
    """The lowest score against the negative that can suppress a match."""
    margin: float = 2
    """How far that score must exceed the one against the person. Two faces from one camera are more
    alike than a face and a still, so being nearer to the negative is not enough."""
    overwhelming: float = 2.5
    """A match with this `excess` always stands, so that a wrong rejection cannot hide the person.
    """

    def holds_back(self, scores: NegativeScores) -> bool:
        needed = max(self.strict, scores.to_person + self.margin)
        return scores.excess < self.overwhelming and scores.to_negative >= needed


RULE = Rule()


def score_negatives(
    recognizer: Recognizer[Any],
    match: Match,
    negatives: Mapping[str, Floats],
    observed: tuple[Arrays, Arrays],
    conditions: Conditions,
    earlier: Mapping[str, float],
) -> NegativeScores:
    """Score what `Recognizer.observe` returned against the negatives' models, by their ids.

    `earlier` has the best scores of the track's earlier faces against the negatives. They still
    count, so that one poor face cannot undo what a clear one has shown.
    """
    (evidence, probes), camera = observed, conditions.camera

    def rarity(score: float) -> float:
        return _log_rarity(recognizer.fmr(score, evidence, camera))

    models = recognizer.prepare(np.array(list(negatives.values())))
    scores = recognizer.score(models, probes, camera).max(axis=0)
    to_negative, negative_id = max(
        (max(rarity(each), earlier.get(negative_id, 0)), negative_id)
        for negative_id, each in zip(negatives, scores.tolist(), strict=True)
    )
    needed = _log_rarity(min(conditions.false_alarm_rate, DEFAULT_FALSE_ALARM_RATE))
    excess = _log_rarity(match.stranger_rate) - needed
    return NegativeScores(rarity(match.score), negative_id, to_negative, excess)


def _log_rarity(rate: float) -> float:
    return -math.log10(max(rate, 1e-300))
