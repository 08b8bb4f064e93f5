"""From a false-alarm rate (FPIR) to the score that a match needs, and back."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

from stillwatch.recognizers.decision import RANKING_LENGTH
from stillwatch.recognizers.deep.population import DEVIATES

NORMAL = NormalDist()

CHANCE_FACTOR = 2
"""A count of seven tells a list's worth only to within this factor, 19 times in 20."""

MAX_RIVALS_PER_PERSON = 100
"""Someone who is listed under many ids fills the whole ranking, and must still be matched."""


@dataclass(frozen=True)
class Impostors:
    """How high a stranger's face scores against the best of one list."""

    tail: Sequence[float]
    """The scores against one person of the same kind, at each of DEVIATES."""
    widening: float = 1
    """How many times more widely they spread at this camera."""
    rise: float = 0
    """How much more a match needs than the tail says."""
    relief: float = 1
    """How many times less than it looks a list is worth, where few on it are like the face."""
    rivals: float = 1
    """How many such people the list is worth."""

    def against(self, listed: int, ranked: Sequence[float] = ()) -> Self:
        """For a list of this length, on which the face's best scores were `ranked`.

        Whoever the face is, the last person ranked is a stranger to it, and so shows how much the
        list resembles it. If n people score above a level that one in m of its own kind would
        reach, the list is worth n times m such people (peaks over a threshold: Pickands, 1975).
        """
        above = len(ranked) - 1
        if listed <= len(ranked) or above < RANKING_LENGTH - 2:
            return replace(self, rivals=max(listed, len(ranked), 1))
        worth = above / max(_upper_tail(self.deviate(ranked[-1])), 1e-300)
        if worth < listed:
            return replace(self, rivals=worth * max(1 / self.relief, math.sqrt(worth / listed)))
        rivals = max(listed, worth / CHANCE_FACTOR)
        return replace(self, rivals=min(rivals, MAX_RIVALS_PER_PERSON * listed))

    @property
    def spread(self) -> float:
        """The deviation of a stranger's score against one person."""
        return self._score_at(2) - self._score_at(1)

    def deviate(self, score: float) -> float:
        median = self.tail[0]
        return _extended(median + (score - median) / self.widening, self.tail, DEVIATES.tolist())

    def rate(self, score: float) -> float:
        """How often a stranger scores this high against anyone listed."""
        false_match_rate = _upper_tail(self.deviate(score - self.rise))
        return -math.expm1(self.rivals * math.log1p(-false_match_rate))

    def threshold(self, rate: float) -> float:
        """The score that strangers reach this often."""
        each = -math.expm1(math.log1p(-min(rate, 1 - 1e-12)) / self.rivals)
        return self._score_at(-NORMAL.inv_cdf(max(each, 1e-300))) + self.rise

    def _score_at(self, deviate: float) -> float:
        median = self.tail[0]
        return median + (_extended(deviate, DEVIATES.tolist(), self.tail) - median) * self.widening


def _upper_tail(deviate: float) -> float:
    return min(math.erfc(deviate / math.sqrt(2)) / 2, 1 - 1e-12)


def _extended(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Linear interpolation that carries on past both ends."""
    at = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    return ys[at - 1] + (x - xs[at - 1]) * (ys[at] - ys[at - 1]) / (xs[at] - xs[at - 1])
