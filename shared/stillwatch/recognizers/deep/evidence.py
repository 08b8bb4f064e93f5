"""What a track's looks add up to, and how its false-alarm rate is shared among them.

Each look is scored twice: pooled with the earlier faces that agree with it, and alone. The pool is
always built around the newest face, which is the one that an alert shows. So an outlier spoils only
its own look, and after a tracker's swap each person has a pool of their own.
"""

import math
from dataclasses import dataclass

import numpy as np

from stillwatch.arrays import Floats, unit
from stillwatch.recognizers.deep.population import Population

REMEMBERED_FACES = 12
RECENT_FACES = 4
"""These are kept however faint, so that a newcomer to the track can gather evidence too."""

# These three divide the rate among a track's decisions, and cannot raise it.
FINAL_SHARE = 0.85
"""Of the rate, kept for the track's end, when its evidence is at its best."""

EARLY_SHARE = 0.3
"""Of that, what a live track may spend before its end, once it has shown enough."""

GLIMPSE_SHARE = 0.15
"""The least that is kept for the end, however little the track showed."""


@dataclass(frozen=True)
class Pool:
    """Faces that agree with each other."""

    direction: Floats
    strength: float
    variety: float
    """How many independent faces it is worth: 1 for one face, or for copies of it."""


def remembered(vectors: Floats) -> Floats:
    """Of a track's centered vectors, oldest first: the strongest and the latest, in order."""
    worth = np.linalg.norm(vectors, axis=1)
    worth[-RECENT_FACES:] = np.inf
    return vectors[np.sort(np.argsort(-worth, kind="stable")[:REMEMBERED_FACES])]


@dataclass(frozen=True)
class Pooling:
    """The fitted rule by which a track's faces are averaged."""

    weight_power: Floats
    """(): a face counts by this power of its strength."""
    agreement: Floats
    """(2,): the least cosine between two faces of one person, at a clarity of 0 and of 1."""
    rises: Floats
    """At evenly spaced clarities: how much more a pool needs than one face does, for each unit of
    variety past 1. Averaging takes the noise out of a look-alike's faces too."""

    def rise(self, pool: Pool, population: Population) -> float:
        return population.by_clarity(pool.strength, self.rises) * (pool.variety - 1)

    def around_last(self, vectors: Floats, population: Population) -> Pool:
        strengths, units = np.linalg.norm(vectors, axis=1), unit(vectors)
        clarity = population.clarity(np.minimum(strengths, strengths[-1]))
        members = units @ units[-1] >= np.interp(clarity, (0, 1), self.agreement)
        members[-1] = True
        return self.pool(vectors[members])

    def pool(self, vectors: Floats) -> Pool:
        strengths = np.linalg.norm(vectors, axis=1)
        weights = (strengths / max(float(strengths.max()), 1e-12)) ** self.weight_power + 1e-12
        shares = weights / weights.sum()
        mean = np.asarray(shares @ unit(vectors), np.float32)
        return Pool(unit(mean), float(shares @ strengths), 1 / max(float(mean @ mean), 1e-6))


def look_share(look: int) -> float:
    """The share of the rate that a track's nth look may spend, from 1.

    With FINAL_SHARE these sum to 1 however long the track, which makes the rate a bound on the
    whole of it (alpha spending: Lan and DeMets, 1983).
    """
    return (1 - FINAL_SHARE) * (1 / math.sqrt(look) - 1 / math.sqrt(look + 1))


def final_share(seen: float) -> float:
    """The share kept for the end of a track whose looks' qualities sum to `seen`.

    A glimpse gets less: one passer-by may leave several, in reflections and gaps in a crowd.
    """
    return min(max(FINAL_SHARE * seen**2, GLIMPSE_SHARE), FINAL_SHARE)
