"""Cross-validation on the calibration faces, to measure impostor scores.

A basis fits its own training faces better than any others. So each fold learns its own basis, from
people other than those whom it enrolls and searches for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.identities import MIN_PEOPLE, PersonLabels
from stillwatch.errors import InvalidInputError

FOLDS = 3
ENOUGH_PAIRS = 2000
"""Pairs of different people. A large site has this many in one fold, and skips the other folds."""


@dataclass(frozen=True)
class Fold:
    """Which rows of the calibration faces to train on, to enroll, and to search for."""

    training: NDArray[np.intp]
    enrolled: NDArray[np.intp]
    """Each stands for one person, enrolled from that face alone."""
    probes: NDArray[np.intp]
    is_impostor: NDArray[np.bool_]
    """(probes, enrolled): the two faces are of different people."""


def thinned[Item](faces: Sequence[Item], limit: int) -> list[Item]:
    """At most `limit` faces, evenly spaced, so that every camera and hour keeps its share."""
    return [faces[row] for row in _spaced(np.arange(len(faces)), limit)]


def held_out_folds(people: PersonLabels, max_enrolled: int, rounds: int) -> list[Fold]:
    """Divide the people into folds, each of which enrolls up to `max_enrolled` faces.

    People are compared only within a fold, so a small site is divided afresh, `rounds` times.
    """
    rng = np.random.default_rng(0)
    found, pairs = [], 0
    for _ in range(rounds):
        fold_of = rng.permutation(people.max() + 1)[people] % FOLDS
        for number in range(FOLDS):
            probes, training = np.flatnonzero(fold_of == number), np.flatnonzero(fold_of != number)
            enrolled = _spaced(probes[np.argsort(people[probes], kind="stable")], max_enrolled)
            is_impostor = people[probes, None] != people[enrolled]
            if is_impostor.any() and pairs < ENOUGH_PAIRS:
                found.append(Fold(training, enrolled, probes, is_impostor))
                pairs += len(set(people[enrolled])) * (len(set(people[probes])) - 1)
    if not found:
        raise InvalidInputError(
            f"the faces seem to be of very few people; calibration needs {MIN_PEOPLE} or more"
        )
    return found


def _spaced(rows: NDArray[np.intp], limit: int) -> NDArray[np.intp]:
    count = min(len(rows), limit)
    return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count or 1)]
