"""A fitted tail of impostor scores, and the thresholds that follow from it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stillwatch.arrays import Arrays, Floats
from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.base import Options, Recognizer
from stillwatch.recognizers.decision import Conditions

FITTED_QUANTILES = np.linspace(0.75, 0.985, 24)
"""The very highest scores are left out: some are of one person who passed twice."""

TRACK_CHANCES = 2
"""A track's samples are strongly correlated, so together they count as about this many photos."""

PRIOR_PEOPLE = 30
"""A calibration of this many people counts as much as the prior spread does."""


@dataclass(frozen=True)
class Tail:
    """The upper tail of impostor scores against one person, as a logistic distribution.

    A calibration has too few pairs to count an FMR of one in a million, so the tail is
    extrapolated. A normal tail falls off faster than real scores, and would understate the FMR.
    """

    center: float
    spread: float
    people: int = 0
    """How many people it was fitted on, if that is known."""

    @classmethod
    def fit(cls, scores: ArrayLike, people: int = 0) -> Self:
        """Fit to the scores of held-out faces against models of other people."""
        quantiles = np.quantile(np.asarray(scores, np.float64), FITTED_QUANTILES)
        if not quantiles[-1] > quantiles[0]:
            raise InvalidInputError("the calibration faces are all alike; give it more people")
        spread, center = np.polyfit(np.log(FITTED_QUANTILES / (1 - FITTED_QUANTILES)), quantiles, 1)
        return cls(float(center), float(spread), int(people))

    def widened(self, prior_spread: float) -> Self:
        """Widen the tail of a calibration with so few people that no two happened to look alike.

        Eight people give a dozen held-out pairs, whose fitted spread may be half the true one. So a
        narrow spread is drawn toward the prior, the more so the fewer the people. A wide one is
        kept, since the faces at this site may really be alike.
        """
        weight = PRIOR_PEOPLE / (PRIOR_PEOPLE + self.people)
        return replace(self, spread=self.spread + weight * max(prior_spread - self.spread, 0))

    @classmethod
    def from_arrays(cls, calibration: Arrays) -> Self:
        center, spread = calibration["tail"].tolist()
        return cls(center, spread, int(calibration["tail_people"]))

    def to_arrays(self) -> Arrays:
        return {"tail": np.array([self.center, self.spread]), "tail_people": np.array(self.people)}

    def stranger_rate(self, score: float, conditions: Conditions) -> float:
        """The FPIR: how often an impostor scores this high against anyone on the list."""
        below = -float(np.logaddexp(0, (self.center - score) / self.spread))
        return -math.expm1(_chances(conditions) * below)

    def threshold(self, conditions: Conditions) -> float:
        """The score whose FPIR is the false-alarm rate."""
        rate = min(max(conditions.false_alarm_rate, 1e-300), 1 - 1e-12)
        odds = math.expm1(-math.log1p(-rate) / _chances(conditions))
        return self.center - self.spread * math.log(odds)


class TailRecognizer[OptionsT: Options](Recognizer[OptionsT]):
    """A recognizer whose threshold comes from a `Tail` in its calibration."""

    @property
    def prior_spread(self) -> float:
        """The spread to assume before any face is seen. `python -m tools.tails` fits it."""
        return 0

    @property
    def tail(self) -> Tail:
        return Tail.from_arrays(self.calibration).widened(self.prior_spread)

    def to_tail_scale(self, scores: Floats | float) -> Floats | float:
        """Convert scores to the scale on which the tail was fitted."""
        return scores

    def fmr(self, score: float, evidence: Arrays, camera: str) -> float:
        one_pair = Conditions(listed=1, photo=True)
        return self.tail.stranger_rate(float(self.to_tail_scale(score)), one_pair)


def _chances(conditions: Conditions) -> int:
    return max(conditions.listed, 1) * (1 if conditions.photo else TRACK_CHANCES)
