"""From the false-alarm rates that a recognizer states to those that a camera has measured."""

import math
from dataclasses import dataclass

import numpy as np

MIN_IMPOSTORS = 3
"""A rate is measured once this many tracks would have shown it (the rule of three)."""


@dataclass(frozen=True)
class Correction:
    """A rising curve from stated surprises to measured ones. It never makes a threshold lower."""

    nominal: tuple[float, ...] = ()
    measured: tuple[float, ...] = ()
    tracks: float = 0

    @property
    def lowest_measured_rate(self) -> float:
        return MIN_IMPOSTORS / self.tracks if self.nominal else 1

    def measured_rate(self, nominal: float) -> float:
        """The share of strangers whom the recognizer gives this rate or a lower one."""
        return _along(nominal, self.nominal, self.measured)

    def nominal_rate(self, rate: float) -> float:
        """The rate to ask of the recognizer, for strangers to be matched no more than `rate`."""
        return min(rate, _along(rate, self.measured, self.nominal))

    def corrected_rate(self, nominal: float) -> float:
        """The rate to show for one that the recognizer states. It undoes `nominal_rate`."""
        return max(nominal, self.measured_rate(nominal))


def surprise(rate: float) -> float:
    """A rate as a score: its natural logarithm, negated."""
    return -math.log(min(max(rate, 1e-300), 1))


def _along(rate: float, given: tuple[float, ...], wanted: tuple[float, ...]) -> float:
    return math.exp(-np.interp(surprise(rate), given, wanted)) if given else rate
