"""What faces in general look like to one embedder, and how high strangers score."""

from dataclasses import dataclass

import numpy as np

from stillwatch.arrays import Floats

DEVIATES = np.arange(0, 5.01, 0.25)
"""The standard normal deviates at whose tail probabilities strangers' scores are tabled."""

USUAL_DEVIATE = 3.75
"""About where the default rate puts the threshold for a list of 25."""


@dataclass(frozen=True)
class Population:
    """Averages over many people. Nothing in it describes any one of them.

    A face's strength is the length of its vector, less the center. SFace gives clear faces about
    12, and poor ones less.
    """

    template_center: Floats
    """(length,): the mean of enrolled views."""
    center_lengths: Floats
    """(2,): the raw lengths of a faint and of a clear face's vector."""
    centers: Floats
    """(2, length): the mean vector at each. Poor faces drift one way, and would match that way."""
    strengths: Floats
    """(classes,), ascending."""
    tails: Floats
    """(classes, deviates): the normalized scores of like people, for a face of that strength."""
    peer_spreads: Floats
    """(classes,): the deviation of the cosine between two strangers of that strength."""
    least_strength: Floats
    """(): a fainter face is too poor to judge."""
    people: Floats
    """(): how many people the tails were measured on."""

    def centered(self, vectors: Floats) -> Floats:
        """Probes' (faces, length) vectors, less what all faces as clear as each have in common."""
        clear = np.interp(np.linalg.norm(vectors, axis=1), self.center_lengths, (0, 1))[:, None]
        faint_center, clear_center = self.centers
        return np.asarray(vectors - (1 - clear) * faint_center - clear * clear_center, np.float32)

    def by_clarity(self, strength: float, values: Floats) -> float:
        """For a face of this strength, from values at evenly spaced clarities."""
        (clarity,) = self.clarity(np.array([strength], np.float32))
        return float(np.interp(clarity, np.linspace(0, 1, len(values)), values))

    def clarity(self, strengths: Floats) -> Floats:
        """From 0 for the faintest class to 1 for the clearest; a half where there is one class."""
        if len(self.strengths) == 1:
            return np.full_like(strengths, 0.5)
        return np.interp(strengths, self.strengths[[0, -1]], (0, 1)).astype(np.float32)

    def tail(self, strength: float) -> Floats:
        """(deviates,) scores for a face of this strength."""
        place = float(np.interp(strength, self.strengths, np.arange(len(self.strengths))))
        below, share = int(place), place % 1
        above = min(below + 1, len(self.strengths) - 1)
        return np.asarray((1 - share) * self.tails[below] + share * self.tails[above])
