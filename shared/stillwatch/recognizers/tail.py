"""How high strangers score, and so what a match needs."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stillwatch.arrays import Arrays
from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.decision import Conditions

FITTED_QUANTILES = np.linspace(0.75, 0.985, 24)
"""The very highest scores are left out: some are of one person who passed twice."""

TRACK_CHANCES = 2
"""A track's looks are much alike, so together they count as about this many photos."""


@dataclass(frozen=True)
class Tail:
    """The upper tail of one stranger's score against one person, as a logistic distribution.

    A calibration has too few pairs to count a rate of one in a million, so the tail has to be
    extended. A normal one falls off faster than real scores do, and would promise too much.
    """

    center: float
    spread: float

    @classmethod
    def fit(cls, scores: ArrayLike) -> Self:
        """From the scores of held-out faces against models of other people."""
        quantiles = np.quantile(np.asarray(scores, np.float64), FITTED_QUANTILES)
        if not quantiles[-1] > quantiles[0]:
            raise InvalidInputError("the calibration faces are all alike; give it more people")
        spread, center = np.polyfit(np.log(FITTED_QUANTILES / (1 - FITTED_QUANTILES)), quantiles, 1)
        return cls(float(center), float(spread))

    def widened(self, people: int) -> "Tail":
        """Allow for having met so few people that no two of them happened to look alike."""
        return Tail(self.center, self.spread * (1 + 2 / people))

    @classmethod
    def from_arrays(cls, calibration: Arrays, name: str = "tail") -> Self:
        return cls(*calibration[name].tolist())

    def to_arrays(self, name: str = "tail") -> Arrays:
        return {name: np.array([self.center, self.spread])}

    def stranger_rate(self, score: float, conditions: Conditions) -> float:
        """How often a stranger scores this high against anyone on the list."""
        below = -float(np.logaddexp(0, (self.center - score) / self.spread))
        return -math.expm1(_chances(conditions) * below)

    def pair_rate(self, score: float) -> float:
        """The same for one photo against one person."""
        return self.stranger_rate(score, Conditions(listed=1, photo=True))

    def threshold(self, conditions: Conditions) -> float:
        """The score whose stranger rate is the false-alarm rate."""
        rate = min(max(conditions.false_alarm_rate, 1e-300), 1 - 1e-12)
        odds = math.expm1(-math.log1p(-rate) / _chances(conditions))
        return self.center - self.spread * math.log(odds)


def _chances(conditions: Conditions) -> int:
    return max(conditions.listed, 1) * (1 if conditions.photo else TRACK_CHANCES)
