"""Averaging the embeddings of several faces of one person into a pool."""

from dataclasses import dataclass

import numpy as np

from stillwatch.arrays import Floats, unit
from stillwatch.recognizers.deep.population import Population


@dataclass(frozen=True)
class Pool:
    """The weighted mean of several faces' directions, and of their norms."""

    direction: Floats
    norm: float
    effective_faces: float
    """The effective sample size: 1 for one face or for copies of it, and more as they differ."""


@dataclass(frozen=True)
class Pooling:
    """The fitted rule by which a track's faces are averaged."""

    weight_power: Floats
    """(): a face's weight is its norm to this power."""
    min_cosines: Floats
    """(2,): the cosine that two faces need to be pooled, at a scaled norm of 0 and of 1."""
    margins: Floats
    """What each effective face past the first adds to the threshold, by scaled norm."""

    def margin(self, pool: Pool, population: Population) -> float:
        """Averaging also raises a look-alike's score, so a pool's threshold is higher by this."""
        return population.interpolate(self.margins, pool.norm) * (pool.effective_faces - 1)

    def pool_with_newest(self, vectors: Floats, population: Population) -> Pool:
        """Pool the last vector with those earlier ones that seem to be of the same person."""
        norms, units = np.linalg.norm(vectors, axis=1), unit(vectors)
        scaled_norms = population.scaled(np.minimum(norms, norms[-1]))
        members = units @ units[-1] >= np.interp(scaled_norms, (0, 1), self.min_cosines)
        members[-1] = True
        return self.pool(vectors[members])

    def pool(self, vectors: Floats) -> Pool:
        norms = np.linalg.norm(vectors, axis=1)
        weights = (norms / max(float(norms.max()), 1e-12)) ** self.weight_power + 1e-12
        shares = weights / weights.sum()
        mean = np.asarray(shares @ unit(vectors), np.float32)
        return Pool(unit(mean), float(shares @ norms), 1 / max(float(mean @ mean), 1e-6))
