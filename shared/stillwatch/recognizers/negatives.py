"""When the face of a rejected alert, a negative, holds back a match with that alert's person.

A negative is fitted like a person, and scored on the same probes. Scores are compared as surprises:
how many zeros there are in the rate at which one stranger scores as high against one person.
`python -m tools.accuracy.negatives DATA fit` prints what the constants were chosen from.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE, Conditions, Match


class Likeness(NamedTuple):
    """How much a face is like the person whom it matched, and like their nearest negative."""

    to_person: float
    negative_id: str
    to_negative: float
    spare: float
    """By how many zeros the match beat the false-alarm rate, or the default one if that is lower.
    It allows for the length of the list, as `to_person` does not."""


@dataclass(frozen=True)
class Rule:
    strict: float = 3
    """What a face needs against the negative."""
    margin: float = 2
    """How much more than against the person. Two strangers on one camera are more alike than a
    stranger and a still, so being nearer to the negative is not enough."""
    overwhelming: float = 2.5
    """A match with this to spare stands, so that a wrong rejection does not hide the person."""

    def holds_back(self, likeness: Likeness) -> bool:
        needed = max(self.strict, likeness.to_person + self.margin)
        return likeness.spare < self.overwhelming and likeness.to_negative >= needed


RULE = Rule()


def likeness(
    recognizer: Recognizer[Any],
    match: Match,
    negatives: Mapping[str, Floats],
    observed: tuple[Arrays, Arrays],
    conditions: Conditions,
    earlier: Mapping[str, float],
) -> Likeness:
    """From the negatives' models and what `observe` gave.

    `earlier` is how much the track's earlier faces were like the negatives. One poor face does not
    undo what a clear one has shown.
    """
    (evidence, probes), camera = observed, conditions.camera

    def surprise(score: float) -> float:
        return _zeros(recognizer.pair_rate(score, evidence, camera))

    models = recognizer.prepare(np.array(list(negatives.values())))
    scores = recognizer.score(models, probes, camera).max(axis=0)
    to_negative, negative_id = max(
        (max(surprise(each), earlier.get(negative_id, 0)), negative_id)
        for negative_id, each in zip(negatives, scores.tolist(), strict=True)
    )
    needed = _zeros(min(conditions.false_alarm_rate, DEFAULT_FALSE_ALARM_RATE))
    spare = _zeros(match.stranger_rate) - needed
    return Likeness(surprise(match.score), negative_id, to_negative, spare)


def _zeros(rate: float) -> float:
    return -math.log10(max(rate, 1e-300))
