"""Score normalization against a cohort: a reference population of many kinds of face.

An embedder packs some kinds of face, such as infants', much closer together than others, so their
impostors score high. Each face therefore gets an offset, from how near it lies to the cohort, and a
score is the cosine less both faces' offsets. A search is still one matrix product.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stillwatch.algorithms.identities import People
from stillwatch.arrays import Floats, sums_by_label, unit

CLUSTERINGS = 3
"""The centroids of several clusterings are kept together, which evens out the chance in each."""

NEAREST = 3 * CLUSTERINGS
"""A face's nearness is its mean similarity to this many centroids."""

POOR_TO_CLEAR = (0.3, 0.6)
"""Of clarity. `python -m tools.accuracy DATA_FOLDER studios crowd` shows what it trades."""

FACES_PER_CLUSTER = 20
MIN_PEOPLE_PER_CENTROID = 10
"""A smaller cluster is dropped, so that no centroid comes near to being one person's vector."""


@dataclass(frozen=True)
class Cohort:
    """Averages over many people. Nothing in it describes any one of them."""

    metric: Floats
    """(length, length): gives less weight to the directions in which people hardly differ."""
    centroids: Floats
    """(clusters, length), after the metric."""
    usual_nearness: Floats
    """(): a face that is this near to the cohort has no offset."""
    gains: Floats
    """(2, 2): what the probe's nearness and the model's count for, at a probe's clarity of 0 and
    of 1. A poor face shows less of its kind, so the model's counts for less against it."""

    @classmethod
    def empty(cls, length: int) -> Self:
        """It leaves cosines as they are."""
        metric, centroids = np.eye(length, dtype="f4"), np.zeros((NEAREST, length), "f4")
        return cls(metric, centroids, np.zeros((), "f4"), np.zeros((2, 2), "f4"))

    def located(self, vectors: Floats) -> Floats:
        """(faces, length + 1): each vector's direction, and its nearness past the usual."""
        directions = unit(vectors @ self.metric)
        return self.with_nearness(directions, directions @ self.centroids.T)

    def with_nearness(self, directions: Floats, similarities: Floats) -> Floats:
        nearness = np.partition(similarities, -NEAREST)[:, -NEAREST:].mean(axis=1)
        return np.column_stack([directions, nearness - self.usual_nearness]).astype(np.float32)

    def probes(self, located: Floats, clarity: Floats) -> Floats:
        """(faces, length + 2): what to multiply a located model by, and what to add to that."""
        own, theirs = (np.interp(clarity, (0, 1), each) for each in self.gains)
        offsets = own * counted_nearness(located, clarity)
        return np.column_stack([located[:, :-1], -theirs, -offsets]).astype(np.float32)


def counted_nearness(located: Floats, clarity: Floats) -> Floats:
    """A probe's. Being far from the cohort lowers a poor face's threshold, but not a clear one's.

    A clear face may be far only because its kind is not in the cohort, as when one studio took the
    photos of the list and of the strangers.
    """
    nearness, credit = located[:, -1], np.interp(clarity, POOR_TO_CLEAR, (1, 0))
    return np.where(nearness < 0, credit * nearness, nearness)


def as_models(located: Floats) -> Floats:
    """A still is a clear face, so being far from the cohort earns it nothing."""
    return np.column_stack([located[:, :-1], located[:, -1].clip(0)])


def normalized_scores(probes: Floats, models: Floats) -> Floats:
    """(probes, people), from `Cohort.probes` and `as_models`."""
    scores = probes[:, :-1] @ models.T
    scores += probes[:, -1:]
    return scores


class Clusters:
    """The faces that a cohort is made from, for as long as its impostor scores are being fitted."""

    def __init__(self, vectors: Floats, people: People, metric: Floats) -> None:
        """With too few people for `NEAREST` centroids, the cohort is empty."""
        from sklearn.cluster import KMeans

        directions, count = unit(vectors @ metric), max(len(vectors) // FACES_PER_CLUSTER, 1)
        runs = (KMeans(count, n_init=1, random_state=seed) for seed in range(CLUSTERINGS))
        labels = np.concatenate(
            [e.fit(directions).labels_ + at * count for at, e in enumerate(runs)]
        )
        directions, members = np.tile(directions, (CLUSTERINGS, 1)), np.tile(people, CLUSTERINGS)
        sizes = np.bincount(np.unique(np.column_stack([labels, members]), axis=0)[:, 0])
        kept = sizes[labels] >= MIN_PEOPLE_PER_CENTROID
        if len(np.unique(labels[kept])) <= NEAREST:
            kept[:] = False
        self._directions, self._people = directions[kept], members[kept]
        self._labels = np.unique(labels[kept], return_inverse=True)[1]
        self.cohort = Cohort.empty(len(metric))
        if kept.any():
            sums = sums_by_label(self._directions, self._labels)
            centroids = (sums / np.bincount(self._labels)[:, None]).astype(np.float32)
            self.cohort = Cohort(metric, centroids, np.zeros((), "f4"), np.full((2, 2), 0.5, "f4"))
            usual = np.median(self.held_out(vectors, people)[:, -1])
            self.cohort = replace(self.cohort, usual_nearness=np.asarray(usual))

    def held_out(self, vectors: Floats, people: People) -> Floats:
        """What `Cohort.located` would give if each face's own person were not in the cohort.

        Otherwise these faces would get higher offsets than any later ones, and hide their scores.
        """
        directions = unit(vectors @ self.cohort.metric)
        sizes = np.bincount(self._labels, minlength=len(self.cohort.centroids)).clip(1)
        counts = np.tile(sizes, (len(directions), 1))
        sums = directions @ self.cohort.centroids.T * counts
        for member, person, label in zip(self._directions, self._people, self._labels, strict=True):
            own = np.flatnonzero(people == person)
            sums[own, label] -= directions[own] @ member
            counts[own, label] -= 1
        return self.cohort.with_nearness(directions, sums / counts)
