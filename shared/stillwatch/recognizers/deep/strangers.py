"""From a false-alarm rate to the score that a match needs, and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from stillwatch.recognizers.deep.population import DEVIATES, Population
from stillwatch.recognizers.gallery import RANKING_LENGTH

NORMAL = NormalDist()

# The margins below are in deviations of a stranger's score. They keep the rate an upper bound where
# list and strangers come from one studio; `python -m tests.benchmarks accuracy` checks them.
SHARP_FACE_MARGIN = 0.2
"""For each unit of strength past the clearest class: a sharp face shows true look-alikes."""
SHORT_LIST_MARGIN = 1.0
"""Stands in for the runners-up where the list is too short to have them."""
CROWDING_GAINS = (1.5, 3.0)
"""For the middle class and the clearest. Where the runners-up are high, the top is higher still."""
MOST_CROWDING = 2.0

FIRST_WITNESS = 2
"""The second place may be the same person under another id, so the witnesses start at the third."""


@dataclass(frozen=True)
class Strangers:
    """How high a stranger's face scores against the best of one list."""

    scores: tuple[float, ...]
    """Against one person, at each of DEVIATES."""
    listed: int
    margin: float = 0
    """Added to every score."""

    @classmethod
    def facing(
        cls,
        population: Population,
        strength: float,
        ranked: Sequence[float],
        listed: int,
        widening: float = 1,
    ) -> Self:
        """For a face of this strength, whose best scores on the list were `ranked`."""
        plain = cls(tuple((population.tail(strength) * widening).tolist()), max(listed, 1))
        strengths = population.strengths
        gain = np.interp(strength, strengths[-2:], CROWDING_GAINS[-len(strengths[-2:]) :])
        sharp = SHARP_FACE_MARGIN * max(strength - strengths[-1], 0) * (len(strengths) > 1)
        margin = plain.spread * float(sharp + plain._crowding(ranked, float(gain)))
        return cls(plain.scores, plain.listed, margin)

    @property
    def spread(self) -> float:
        """The deviation of a stranger's score against one person."""
        return self._score_at(2) - self._score_at(1)

    def rate(self, score: float) -> float:
        """How often a stranger scores this high against anyone listed."""
        deviate = _extended(score - self.margin, self.scores, DEVIATES.tolist())
        each = min(math.erfc(deviate / math.sqrt(2)) / 2, 1 - 1e-12)
        return -math.expm1(self.listed * math.log1p(-each))

    def threshold(self, rate: float) -> float:
        """The score that strangers reach this often."""
        each = -math.expm1(math.log1p(-min(rate, 1 - 1e-12)) / self.listed)
        return self._score_at(-NORMAL.inv_cdf(max(each, 1e-300))) + self.margin

    def _score_at(self, deviate: float) -> float:
        return _extended(deviate, DEVIATES.tolist(), self.scores)

    def _crowding(self, ranked: Sequence[float], gain: float) -> float:
        """How far the runners-up show this face to resemble the whole list, in deviations.

        They are strangers to it whoever it is, so they are a cohort that costs nothing to score.
        """
        witnesses = ranked[FIRST_WITNESS:]
        if not witnesses:
            return SHORT_LIST_MARGIN
        # Blom's (1958) expected order statistics, among everyone but the best.
        others = max(self.listed, len(ranked)) - 1
        expected = (
            self._score_at(-NORMAL.inv_cdf((place - 0.375) / (others + 0.25)))
            for place in range(FIRST_WITNESS, len(ranked))
        )
        excess = (sum(witnesses) - sum(expected)) / len(witnesses) / self.spread
        by_chance = 0.05 + 0.05 * math.log10(others)
        heard = len(witnesses) / (RANKING_LENGTH - FIRST_WITNESS)
        crowding = min(max(gain * (excess - by_chance), 0), MOST_CROWDING)
        return heard * crowding + (1 - heard) * SHORT_LIST_MARGIN


def _extended(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Linear interpolation that carries on past both ends."""
    at = min(max(sum(each <= x for each in xs), 1), len(xs) - 1)
    return ys[at - 1] + (x - xs[at - 1]) * (ys[at] - ys[at - 1]) / (xs[at] - xs[at - 1])
