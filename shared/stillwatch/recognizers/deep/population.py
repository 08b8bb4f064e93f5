"""Statistics of one embedder's output, and of its impostor scores, over many people."""

from dataclasses import dataclass

import numpy as np

from stillwatch.arrays import Floats

Z_SCORES = np.arange(0, 5.01, 0.25)
"""Impostor scores are tabulated at the FMRs that these z-scores have in a normal distribution."""

TYPICAL_Z_SCORE = 3.75
"""About where the default rate puts the threshold for a list of 25."""


@dataclass(frozen=True)
class Population:
    """Averages over many people. Nothing in it describes any one of them.

    A face's norm is that of its embedding, once centered. It measures how clear the face is: SFace
    gives clear faces about 12, and poor ones less. Faces are divided into bins by their norm.
    """

    template_center: Floats
    """(length,): the mean embedding of enrolled views."""
    raw_norms: Floats
    """(2,): the norms of a poor and of a clear face before centering."""
    centers: Floats
    """(2, length): the mean embedding at each. Poor faces share a bias, which would match them."""
    norms: Floats
    """(bins,): the mean norm in each bin, ascending."""
    tails: Floats
    """(bins, Z_SCORES): quantiles of the normalized impostor scores between similar people."""
    cosine_spreads: Floats
    """(bins,): the standard deviation of the cosine between faces of two different people."""
    min_norm: Floats
    """(): a face with a lower norm is too poor to decide on."""
    people: Floats
    """(): how many people the tails were measured on."""

    def centered(self, vectors: Floats) -> Floats:
        """Subtract from each of (faces, length) probes the mean embedding of faces of its norm."""
        clear = np.interp(np.linalg.norm(vectors, axis=1), self.raw_norms, (0, 1))[:, None]
        poor_center, clear_center = self.centers
        return np.asarray(vectors - (1 - clear) * poor_center - clear * clear_center, np.float32)

    def scaled(self, norms: Floats) -> Floats:
        """Scale norms from 0 at the lowest bin to 1 at the highest. With one bin, all are 0.5."""
        if len(self.norms) == 1:
            return np.full_like(norms, 0.5)
        return np.interp(norms, self.norms[[0, -1]], (0, 1)).astype(np.float32)

    def interpolate(self, values: Floats, norm: float) -> float:
        """Interpolate at this norm, between values that are given at evenly spaced scaled norms."""
        (scaled,) = self.scaled(np.array([norm], np.float32))
        return float(np.interp(scaled, np.linspace(0, 1, len(values)), values))

    def tail(self, norm: float) -> Floats:
        """The impostor score at each of Z_SCORES, for a face of this norm."""
        position = float(np.interp(norm, self.norms, np.arange(len(self.norms))))
        below, share = int(position), position % 1
        above = min(below + 1, len(self.norms) - 1)
        return np.asarray((1 - share) * self.tails[below] + share * self.tails[above])
