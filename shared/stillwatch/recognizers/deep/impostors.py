"""The impostor distribution, which converts between a score and an FPIR."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

from stillwatch.recognizers.base import RANKING_LENGTH
from stillwatch.recognizers.deep.population import Z_SCORES

NORMAL = NormalDist()

CHANCE_FACTOR = 1.4
"""One standard error, as a factor, of an effective size that is estimated from seven scores."""

CHANCE_GAP = 0.05
"""A ranking has to end this far below its expected score to show that the gallery is unlike the
probe. `python -m tools.accuracy DATA_FOLDER lfw studios` measures a change."""

MAX_SIZE_RATIO = 100
"""The effective size is at most this many times the real one. Someone who is listed under many ids
fills the whole ranking, and must still be matched."""


@dataclass(frozen=True)
class ImpostorDistribution:
    """The distribution of a probe's best impostor score against a gallery."""

    tail: Sequence[float]
    """The impostor score against one similar person, at each of Z_SCORES."""
    spread_scale: float = 1
    """How many times wider the distribution is at this camera."""
    margin: float = 0
    """What is added to the threshold because the probe is a pool."""
    max_discount: float = 1
    """The effective size may be divided by up to this, in a gallery that is unlike the probe."""
    max_shift: float = 0
    """The tail may be lowered by up to this, once the ranking shows such a gallery."""
    effective_size: float = 1
    """The gallery gives as many false matches as this many people who are similar to the probe."""

    def for_gallery(self, listed: int, ranked: Sequence[float] = ()) -> Self:
        """Set the effective size, from the gallery's real size and the probe's best scores.

        The last person in the ranking is an impostor whoever the probe is, so that score shows how
        much the gallery resembles the probe. If n people are above a score whose FMR is 1/m, the
        effective size is n times m (peaks over a threshold: Pickands, 1975).
        """
        above = len(ranked) - 1
        if listed <= len(ranked) or above < RANKING_LENGTH - 2:
            return replace(self, effective_size=max(listed, len(ranked), 1))
        if self.max_shift:
            gap = self._score_at(-NORMAL.inv_cdf(above / listed)) - ranked[-1] - CHANCE_GAP
            shift = min(max(gap, 0), self.max_shift)
            lowered = replace(self, tail=[each - shift for each in self.tail], max_shift=0)
            return lowered.for_gallery(listed, ranked)
        estimate = above / max(_upper_tail(self.z_score(ranked[-1])), 1e-300)
        if estimate < listed:
            size = estimate * max(1 / self.max_discount, math.sqrt(estimate / listed))
        else:
            size = min(max(listed, estimate / CHANCE_FACTOR), MAX_SIZE_RATIO * listed)
        return replace(self, effective_size=size)

    @property
    def spread(self) -> float:
        """The standard deviation of an impostor score against one person."""
        return self._score_at(2) - self._score_at(1)

    def z_score(self, score: float) -> float:
        unscaled = self.tail[0] + (score - self.tail[0]) / self.spread_scale
        return _extrapolated(unscaled, self.tail, Z_SCORES.tolist())

    def fpir(self, score: float) -> float:
        """How often an impostor scores this high against anyone in the gallery."""
        fmr = _upper_tail(self.z_score(score - self.margin))
        return -math.expm1(self.effective_size * math.log1p(-fmr))

    def threshold(self, fpir: float) -> float:
        """The score that has this FPIR."""
        fmr = -math.expm1(math.log1p(-min(fpir, 1 - 1e-12)) / self.effective_size)
        return self._score_at(-NORMAL.inv_cdf(max(fmr, 1e-300))) + self.margin

    def _score_at(self, z_score: float) -> float:
        median, unscaled = self.tail[0], _extrapolated(z_score, Z_SCORES.tolist(), self.tail)
        return median + (unscaled - median) * self.spread_scale


def _upper_tail(z_score: float) -> float:
    return min(math.erfc(z_score / math.sqrt(2)) / 2, 1 - 1e-12)


def _extrapolated(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Interpolate linearly, and continue the first and last segments past the ends."""
    at = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    return ys[at - 1] + (x - xs[at - 1]) * (ys[at] - ys[at - 1]) / (xs[at] - xs[at - 1])
