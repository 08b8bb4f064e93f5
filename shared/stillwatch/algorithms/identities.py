"""Telling which of the unlabeled calibration faces are of the same person.

`vectors` are (faces, length) descriptors under which one person's faces lie near each other.
"""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillwatch.arrays import Floats, sums_by_label, unit
from stillwatch.errors import InvalidInputError

PersonLabels = NDArray[np.intp]
"""(faces,) numbers from 0, equal for faces that are probably of one person."""

MIN_FACES = 20
MIN_PEOPLE = 8
MAX_COMPARED = 2000
SAME_PERSON = 3.2
"""Two groups are one person if their similarity is this many deviations above the median."""

SAME_PERSON_SINGLY = 2.2
"""The same limit, for when most groups are single faces and so have noisier means."""

LOOKALIKE = 3.0
"""The same limit, between a calibration face and the person being enrolled."""

MAX_LEFT_OUT = 0.25


def check_enough(faces: Sized) -> None:
    if len(faces) < MIN_FACES:
        raise InvalidInputError(
            f"calibration needs at least {MIN_FACES} faces, of {MIN_PEOPLE} or more people, "
            f"and was given {len(faces)}"
        )


def cluster_by_person(group_names: Sequence[str], vectors: Floats) -> PersonLabels:
    """Label each face with a person, by clustering the groups. One person may pass many times.

    If there are only a few groups, they are probably folders of mixed people, so each face is taken
    alone. Merging two people does little harm, but splitting one leaks test faces into training.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    groups = np.unique(group_names, return_inverse=True)[1]
    if groups.max() + 1 < MIN_PEOPLE:
        groups = np.arange(len(groups))
    means = unit(sums_by_label(unit(vectors - vectors.mean(axis=0)), groups))
    # Clustering is quadratic, so only a subset is clustered. The rest join their nearest in it.
    compared = means[:: -(-len(means) // MAX_COMPARED)]
    similarity = (compared @ compared.T)[np.triu_indices(len(compared), 1)]
    tree = linkage(np.maximum(1 - similarity, 0), "average")
    deviations = SAME_PERSON if len(groups) >= 2 * len(means) else SAME_PERSON_SINGLY
    clusters = fcluster(tree, 1 - _outlier_level(similarity, deviations), "distance")
    if clusters.max() < MIN_PEOPLE:
        clusters = fcluster(tree, MIN_PEOPLE, "maxclust")
    nearest = (means @ compared.T).argmax(axis=1)
    labels, people = np.unique(clusters[nearest][groups], return_inverse=True)
    if len(labels) < MIN_PEOPLE // 2:
        raise InvalidInputError(
            f"the calibration faces are all alike; it needs {MIN_PEOPLE} or more people"
        )
    return people


def best_faces(quality: ArrayLike, people: PersonLabels) -> NDArray[np.intp]:
    """The row of each person's best face, in the order of the people's numbers."""
    order = np.argsort(np.negative(quality), kind="stable")
    return order[np.unique(people[order], return_index=True)[1]]


def assign_folds(people: PersonLabels, count: int) -> NDArray[np.intp]:
    """Each face's fold, from 0. No person is in two folds, and the folds are of similar size."""
    sizes = np.bincount(people)
    filled = np.zeros(count, np.intp)
    fold_of = np.zeros(len(sizes), np.intp)
    for person in np.argsort(-sizes, kind="stable"):
        fold_of[person] = filled.argmin()
        filled[fold_of[person]] += sizes[person]
    return fold_of[people]


def lookalikes(own: Floats, vectors: Floats, people: PersonLabels) -> NDArray[np.bool_]:
    """The calibration faces that may be of the person whose (views, length) vectors are `own`.

    Someone who passed during calibration may be enrolled later. Their own faces must not be among
    the negatives that their model is trained against.
    """
    center = vectors.mean(axis=0)
    return similarity_outliers(unit(vectors - center) @ unit(own - center).mean(axis=0), people)


def similarity_outliers(similarity: Floats, people: PersonLabels) -> NDArray[np.bool_]:
    """Mark the faces that are unusually similar to someone, and the other faces of those people."""
    best = np.full(people.max() + 1, -np.inf, np.float32)
    np.maximum.at(best, people, similarity)
    sizes = np.bincount(people)
    # The best of many faces is high by chance, so a person's other faces have to agree.
    per_person = (best + np.bincount(people, similarity) / np.maximum(sizes, 1)) / 2
    per_face = np.maximum(per_person[people], similarity)
    limit = max(
        _outlier_level(similarity, LOOKALIKE), float(np.quantile(per_face, 1 - MAX_LEFT_OUT))
    )
    return np.asarray(per_face > limit)


def _outlier_level(values: Floats, deviations: float) -> float:
    """The median plus this many standard deviations, estimated robustly from the quartiles."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return float(median + deviations * (upper - lower) / 1.349)
