"""What faces in general look like to one embedder, and how high strangers score."""

import json
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from stillwatch.arrays import Arrays, Floats

BUILT_IN_FILE = Path(__file__).with_name("sface.json")

DEVIATES = np.arange(0, 5.01, 0.25)
"""The standard normal deviates at whose tail probabilities strangers' scores are tabled."""


@dataclass(frozen=True)
class Population:
    """Averages over many people. Nothing in it describes any one of them.

    A face's strength is the length of its vector, less the center. SFace gives clear faces about
    12 and barely visible ones about 6.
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
    """(classes, deviates): what a stranger of that strength scores against one person."""
    peer_spreads: Floats
    """(classes,): the deviation of the cosine between two strangers of that strength."""
    least_strength: Floats
    """(): a fainter face is too poor to judge."""
    people: Floats
    """(): how many people the tails were measured on."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*(np.asarray(arrays[each.name], np.float32) for each in fields(cls)))

    def to_arrays(self) -> Arrays:
        return {
            each.name: np.asarray(getattr(self, each.name), np.float32) for each in fields(self)
        }

    def centered(self, vectors: Floats) -> Floats:
        """Probes' (faces, length) vectors, less what all faces as clear as each have in common."""
        clear = np.interp(np.linalg.norm(vectors, axis=1), self.center_lengths, (0, 1))[:, None]
        faint_center, clear_center = self.centers
        return np.asarray(vectors - (1 - clear) * faint_center - clear * clear_center, np.float32)

    @property
    def tells_strength(self) -> bool:
        """Whether a vector's length is known to say how clear the face is."""
        return len(self.strengths) > 1

    def between(self, strength: float, faintest: float, clearest: float) -> float:
        """A setting for this strength, from those for the faintest class and the clearest."""
        if not self.tells_strength:
            return (faintest + clearest) / 2
        return float(np.interp(strength, self.strengths[[0, -1]], (faintest, clearest)))

    def tail(self, strength: float) -> Floats:
        """(deviates,) scores for a face of this strength."""
        place = float(np.interp(strength, self.strengths, np.arange(len(self.strengths))))
        below, share = int(place), place % 1
        above = min(below + 1, len(self.strengths) - 1)
        return np.asarray((1 - share) * self.tails[below] + share * self.tails[above])


@cache
def built_in() -> Population:
    """SFace's. `python -m tools.refit LFW_FOLDER` fits it again."""
    return Population.from_arrays(json.loads(BUILT_IN_FILE.read_text()))


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
