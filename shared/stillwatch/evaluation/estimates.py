"""Measured rates, with their standard errors and confidence intervals."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

NORMAL_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A share from 0 to 1, which reports show in percent."""

    value: float
    error: float | None = None
    """The standard error; None when it rests on a single measurement."""
    interval: tuple[float, float] | None = None
    """At 95% confidence."""


def mean_of(shares: Iterable[float]) -> Estimate:
    """The mean over repeats, with its standard error, as the papers report them."""
    values = np.fromiter(shares, float)
    if len(values) < 2:
        return Estimate(float(values[0]))
    return Estimate(float(values.mean()), float(values.std(ddof=1) / math.sqrt(len(values))))


def rate_of(events: ArrayLike, people: ArrayLike) -> Estimate:
    """The share of events that are true, with an interval that is clustered by person.

    One person's trials are correlated, and repeated splits try the same faces again, so counting
    them as independent would give too narrow an interval. The variance is taken between people, and
    the Wilson interval uses the effective sample size that follows from it (Kish, 1965).
    """
    happened = np.asarray(events, float)
    _, owner = np.unique(people, return_inverse=True)
    rate, count = float(happened.mean()), int(owner.max()) + 1
    residuals = np.bincount(owner, happened - rate)
    variance = float(residuals @ residuals) / len(happened) ** 2 * count / max(count - 1, 1)
    # If there is no variance to go by, count each person as one independent trial.
    effective = rate * (1 - rate) / variance if variance > 1e-18 else count
    effective = min(effective, len(happened))
    spread = NORMAL_95**2 / effective
    middle = (rate + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    interval = min(max(middle - half_width, 0), rate), max(min(middle + half_width, 1), rate)
    return Estimate(rate, math.sqrt(rate * (1 - rate) / effective), interval)
