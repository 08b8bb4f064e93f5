"""Rehearsing enrollment and search on calibration faces, to see how high strangers score.

A basis fits the faces that it was learned from better than any others, so each trial learns its
own, without the people whom it enrolls and searches for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.identities import MIN_PEOPLE, People
from stillwatch.errors import InvalidInputError

FOLDS = 3
ENOUGH_PAIRS = 2000
"""Of different people. A large site has that many in one fold, and skips the rest."""


@dataclass(frozen=True)
class Trial:
    """Three sets of rows of the calibration faces."""

    learned: NDArray[np.intp]
    enrolled: NDArray[np.intp]
    """Each stands for one person, enrolled from that face alone."""
    probes: NDArray[np.intp]
    strangers: NDArray[np.bool_]
    """(probes, enrolled): the two faces are of different people."""


def thinned[Item](faces: Sequence[Item], most: int) -> list[Item]:
    """At most `most` faces, evenly spaced, so that every camera and hour keeps its share."""
    return [faces[row] for row in _spaced(np.arange(len(faces)), most)]


def trials(people: People, max_enrolled: int, rounds: int) -> list[Trial]:
    """One for each fold of people, each enrolling up to `max_enrolled` faces.

    Only people of one fold meet, so a small site deals its people into new folds, `rounds` times.
    """
    rng = np.random.default_rng(0)
    found, pairs = [], 0
    for _ in range(rounds):
        fold_of = rng.permutation(people.max() + 1)[people] % FOLDS
        for fold in range(FOLDS):
            probes, learned = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
            enrolled = _spaced(probes[np.argsort(people[probes], kind="stable")], max_enrolled)
            strangers = people[probes, None] != people[enrolled]
            if strangers.any() and pairs < ENOUGH_PAIRS:
                found.append(Trial(learned, enrolled, probes, strangers))
                pairs += len(set(people[enrolled])) * (len(set(people[probes])) - 1)
    if not found:
        raise InvalidInputError(
            f"the faces seem to be of very few people; calibration needs {MIN_PEOPLE} or more"
        )
    return found


def _spaced(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    count = min(len(rows), most)
    return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count or 1)]
