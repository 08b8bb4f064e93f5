"""Mapping between the nominal FPIR, which a recognizer states, and what a camera measured."""

import math
from dataclasses import dataclass

import numpy as np

MIN_IMPOSTORS = 3
"""A rate counts as measured once this many tracks would have shown it (the rule of three)."""


@dataclass(frozen=True)
class Correction:
    """A rising curve from nominal surprisals to measured ones. It never lowers a threshold."""

    nominal: tuple[float, ...] = ()
    measured: tuple[float, ...] = ()
    tracks: float = 0

    @property
    def lowest_measured_rate(self) -> float:
        return MIN_IMPOSTORS / self.tracks if self.nominal else 1

    def measured_rate(self, nominal: float) -> float:
        """The share of impostors to whom the recognizer gives this FPIR or a lower one."""
        return _interpolated(nominal, self.nominal, self.measured)

    def nominal_rate(self, rate: float) -> float:
        """The FPIR to ask of the recognizer, so that the measured one is at most `rate`."""
        return min(rate, _interpolated(rate, self.measured, self.nominal))

    def corrected_rate(self, nominal: float) -> float:
        """The FPIR to report in place of a nominal one. It is the inverse of `nominal_rate`."""
        return max(nominal, self.measured_rate(nominal))


def surprisal(rate: float) -> float:
    """The negative natural logarithm of a rate, so that rarer is higher."""
    return -math.log(min(max(rate, 1e-300), 1))


def _interpolated(rate: float, given: tuple[float, ...], wanted: tuple[float, ...]) -> float:
    return math.exp(-np.interp(surprisal(rate), given, wanted)) if given else rate
