"""From a false-alarm rate to the score that a match needs, and back."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.deep.population import DEVIATES, Population
from stillwatch.recognizers.gallery import RANKING_LENGTH

NORMAL = NormalDist()

# These margins keep the rate an upper bound where the list and the strangers come from one studio.
# They are in deviations of a stranger's score, at a threshold three deviations up, and grow in
# proportion to the threshold. `python -m tools.accuracy DATA studios` measures what they give.
SHARP_FACE_MARGIN = 0.15
"""For each unit of strength past the clearest class: a sharp face shows true look-alikes."""
CLEAR_TRACK_MARGINS = {10.2: 0, 11.1: 0.35}
"""By strength. A listed person's clear track has score to spare, and a look-alike's does not."""
CROWDING_GAINS = (1.5, 3.2)
"""For the faintest class and the clearest. Where runners-up are high, the best is higher still."""
MOST_CROWDING = 1.6

SHORT_LIST_MARGIN = 1.2
"""Stands in for the runners-up where the list is too short to have them, at any threshold."""

BY_CHANCE = {100.0: 0.09, 700.0: 0.25}
"""By the list's length: the runners-up's excess, in deviations, that is taken to mean nothing."""

DOUBLE = 2.0
"""A runner-up this many deviations above its expected score, and no farther from the best, is the
same person under another id, or their twin. It says nothing of the rest of the list."""


@dataclass(frozen=True)
class Strangers:
    """How high a stranger's face scores against the best of one list."""

    scores: Sequence[float]
    """Against one person, at each of DEVIATES."""
    listed: int

    @classmethod
    def facing(
        cls,
        population: Population,
        strength: float,
        ranked: Sequence[float],
        conditions: Conditions,
        widening: float = 1,
    ) -> Self:
        """For a face of this strength, whose best scores on the list were `ranked`."""
        tail = population.tail(strength) * widening
        plain = cls(tail.tolist(), max(conditions.listed, len(ranked), 1))
        heard = max(len(ranked) - 1, 0) / (RANKING_LENGTH - 1)
        margin = heard * plain._crowding(ranked, population.between(strength, *CROWDING_GAINS))
        if population.tells_strength:
            margin += SHARP_FACE_MARGIN * max(strength - float(population.strengths[-1]), 0)
            if not conditions.photo:
                margin += _looked_up(strength, CLEAR_TRACK_MARGINS)
        margins = margin * DEVIATES / 3 + (1 - heard) * SHORT_LIST_MARGIN
        return cls((tail + margins * plain.spread).tolist(), plain.listed)

    @property
    def spread(self) -> float:
        """The deviation of a stranger's score against one person."""
        return self._score_at(2) - self._score_at(1)

    def rate(self, score: float) -> float:
        """How often a stranger scores this high against anyone listed."""
        deviate = _extended(score, self.scores, DEVIATES.tolist())
        each = min(math.erfc(deviate / math.sqrt(2)) / 2, 1 - 1e-12)
        return -math.expm1(self.listed * math.log1p(-each))

    def threshold(self, rate: float) -> float:
        """The score that strangers reach this often."""
        each = -math.expm1(math.log1p(-min(rate, 1 - 1e-12)) / self.listed)
        return self._score_at(-NORMAL.inv_cdf(max(each, 1e-300)))

    def _score_at(self, deviate: float) -> float:
        return _extended(deviate, DEVIATES.tolist(), self.scores)

    def _crowding(self, ranked: Sequence[float], gain: float) -> float:
        """The margin for how far the runners-up show this face to resemble the whole list.

        They are strangers to it whoever it is, so they are a cohort that costs nothing to score.
        """
        spread = self.spread
        excesses: list[float] = []
        for score in ranked[1:]:
            # Blom's (1958) expected order statistic, among everyone but the best.
            deviate = -NORMAL.inv_cdf((len(excesses) + 0.625) / (self.listed - 0.75))
            excess = (score - self._score_at(deviate)) / spread
            if excess < DOUBLE or ranked[0] - score > DOUBLE * spread:
                excesses.append(min(excess, DOUBLE))
        mean = sum(excesses) / max(len(excesses), 1)
        return min(max(gain * (mean - _looked_up(self.listed, BY_CHANCE)), 0), MOST_CROWDING)


def _looked_up(x: float, table: Mapping[float, float]) -> float:
    return float(np.interp(x, list(table), list(table.values())))


def _extended(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Linear interpolation that carries on past both ends."""
    at = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    return ys[at - 1] + (x - xs[at - 1]) * (ys[at] - ys[at - 1]) / (xs[at] - xs[at - 1])
