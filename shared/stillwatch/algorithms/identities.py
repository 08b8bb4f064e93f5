"""Who is who among the calibration faces, which carry no names.

`vectors` are (faces, length) descriptors under which one person's faces lie near each other.
"""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillwatch.arrays import Floats, sums_by_label, unit
from stillwatch.errors import InvalidInputError

People = NDArray[np.intp]
"""(faces,) numbers from 0, equal for faces that are probably of one person."""

MIN_FACES = 20
MIN_PEOPLE = 8
MAX_COMPARED = 2000
SAME_PERSON = 3.2
"""How alike two groups of one person are: deviations above the likeness of any two groups."""

SAME_PERSON_SINGLY = 2.2
"""The same where most groups are one face, which says less of its person than a track does."""

LOOKALIKE = 3.0
"""The same for a calibration face and the person being enrolled."""

MAX_LEFT_OUT = 0.25


def check_enough(faces: Sized) -> None:
    if len(faces) < MIN_FACES:
        raise InvalidInputError(
            f"calibration needs at least {MIN_FACES} faces, of {MIN_PEOPLE} or more people, "
            f"and was given {len(faces)}"
        )


def likely_people(group_names: Sequence[str], vectors: Floats) -> People:
    """Join the groups that look alike, since a person may pass by many times.

    A few groups are probably folders of mixed people, so their faces are then taken singly.
    Joining two people does little harm. Splitting one lets a model meet its test faces in training.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    groups = np.unique(group_names, return_inverse=True)[1]
    if groups.max() + 1 < MIN_PEOPLE:
        groups = np.arange(len(groups))
    means = unit(sums_by_label(unit(vectors - vectors.mean(axis=0)), groups))
    # Clustering is quadratic, so the rest join the nearest of those compared.
    compared = means[:: -(-len(means) // MAX_COMPARED)]
    likeness = (compared @ compared.T)[np.triu_indices(len(compared), 1)]
    tree = linkage(np.maximum(1 - likeness, 0), "average")
    deviations = SAME_PERSON if len(groups) >= 2 * len(means) else SAME_PERSON_SINGLY
    clusters = fcluster(tree, 1 - _unusual(likeness, deviations), "distance")
    if clusters.max() < MIN_PEOPLE:
        clusters = fcluster(tree, MIN_PEOPLE, "maxclust")
    nearest = (means @ compared.T).argmax(axis=1)
    found, people = np.unique(clusters[nearest][groups], return_inverse=True)
    if len(found) < MIN_PEOPLE // 2:
        raise InvalidInputError(
            f"the calibration faces are all alike; it needs {MIN_PEOPLE} or more people"
        )
    return people


def best_faces(quality: ArrayLike, people: People) -> NDArray[np.intp]:
    """The row of each person's best face, in the order of the people's numbers."""
    order = np.argsort(np.negative(quality), kind="stable")
    return order[np.unique(people[order], return_index=True)[1]]


def folds(people: People, count: int) -> NDArray[np.intp]:
    """Each face's fold, from 0. No person is in two, and the folds are of like size.

    To hold out a quarter: `folds(people, 4) == 0`.
    """
    sizes = np.bincount(people)
    filled = np.zeros(count, np.intp)
    fold_of = np.zeros(len(sizes), np.intp)
    for person in np.argsort(-sizes, kind="stable"):
        fold_of[person] = filled.argmin()
        filled[fold_of[person]] += sizes[person]
    return fold_of[people]


def lookalikes(own: Floats, vectors: Floats, people: People) -> NDArray[np.bool_]:
    """The calibration faces that may be of the person whose (views, length) vectors are `own`.

    Someone who passed during calibration may be enrolled later, and must not learn against
    themselves.
    """
    center = vectors.mean(axis=0)
    return too_alike(unit(vectors - center) @ unit(own - center).mean(axis=0), people)


def too_alike(likeness: Floats, people: People) -> NDArray[np.bool_]:
    """The faces whose likeness to someone stands out, with the rest of their person."""
    best = np.full(people.max() + 1, -np.inf, np.float32)
    np.maximum.at(best, people, likeness)
    sizes = np.bincount(people)
    # The best of many faces is high by chance, so a person's other faces have to agree.
    evidence = (best + np.bincount(people, likeness) / np.maximum(sizes, 1)) / 2
    suspect = np.maximum(evidence[people], likeness)
    limit = max(_unusual(likeness, LOOKALIKE), float(np.quantile(suspect, 1 - MAX_LEFT_OUT)))
    return np.asarray(suspect > limit)


def _unusual(values: Floats, deviations: float) -> float:
    """A level that few of the values reach, however high those few are."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return float(median + deviations * (upper - lower) / 1.349)
