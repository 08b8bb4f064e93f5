"""Score normalization against a cohort: a reference population of many kinds of face.

An embedder packs some kinds of face, such as infants', much closer together than others, so their
impostor scores are high. A face's cohort score, its mean similarity to the nearest centroids of the
cohort, shows how crowded its region is. A normalized score is the cosine minus a weighted sum of
both faces' cohort scores, as in adaptive S-norm without the scaling. Each face's term is a
constant, so a search is still one matrix product.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from stillwatch.algorithms.identities import PersonLabels
from stillwatch.arrays import Floats, sums_by_label, unit

CLUSTERINGS = 3
"""The centroids of several clusterings are kept together, which evens out the chance in each."""

TOP_K = 3 * CLUSTERINGS
"""A cohort score is the mean similarity to this many centroids."""

POOR_TO_CLEAR = (0.3, 0.6)
"""In scaled norms. `python -m tools.accuracy DATA_FOLDER studios crowd` measures a change."""

FACES_PER_CLUSTER = 20
MIN_PEOPLE_PER_CENTROID = 10
"""A smaller cluster is dropped, so that no centroid comes near to being one person's vector."""


class Projection(NamedTuple):
    """Faces as the cohort sees them: unit vectors under its metric, and their cohort scores."""

    directions: Floats
    cohort_scores: Floats

    def offsets(self, scaled_norms: Floats | float = 1) -> Floats:
        """The cohort scores to subtract. A negative one counts only as far as the face is poor.

        A clear face may be far from the cohort only because the cohort lacks its kind, as when one
        studio photographed both the listed people and the impostors. A still counts as clear.
        """
        scores, credit = self.cohort_scores, np.interp(scaled_norms, POOR_TO_CLEAR, (1, 0))
        return np.where(scores < 0, credit * scores, scores)

    def as_models(self) -> Floats:
        """(people, length + 1): each direction, followed by its offset."""
        return np.column_stack([self.directions, self.offsets().astype(np.float32)])


@dataclass(frozen=True)
class Cohort:
    """Averages over many people. Nothing in it describes any one of them."""

    metric: Floats
    """(length, length): gives less weight to the directions in which people hardly differ."""
    centroids: Floats
    """(clusters, length), after the metric."""
    median_score: Floats
    """(): the cohort score of a typical face, which is subtracted from every other."""
    weights: Floats
    """(2, 2): the weights of the probe's offset and the model's, at a probe's scaled norm of 0 and
    1. A poor probe shows less of what kind of face it is, so the model's counts for less."""

    @classmethod
    def empty(cls, length: int) -> Self:
        """A cohort that leaves cosines as they are."""
        metric, centroids = np.eye(length, dtype="f4"), np.zeros((TOP_K, length), "f4")
        return cls(metric, centroids, np.zeros((), "f4"), np.zeros((2, 2), "f4"))

    def project(self, vectors: Floats) -> Projection:
        directions = unit(vectors @ self.metric)
        return Projection(directions, self.scores(directions @ self.centroids.T))

    def scores(self, similarities: Floats) -> Floats:
        """Each face's cohort score, from its (faces, clusters) similarities to the centroids."""
        top_mean = np.partition(similarities, -TOP_K)[:, -TOP_K:].mean(axis=1)
        return np.asarray(top_mean - self.median_score, np.float32)

    def probes(self, faces: Projection, scaled_norms: Floats) -> Floats:
        """(faces, length + 2): what to multiply a model by, followed by a constant to add."""
        of_probe, of_model = (np.interp(scaled_norms, (0, 1), each) for each in self.weights)
        constants = -of_probe * faces.offsets(scaled_norms)
        return np.column_stack([faces.directions, -of_model, constants]).astype(np.float32)


def normalized_scores(probes: Floats, models: Floats) -> Floats:
    """(probes, people), from `Cohort.probes` and `Projection.as_models`."""
    scores = probes[:, :-1] @ models.T
    scores += probes[:, -1:]
    return scores


class CohortBuilder:
    """Clusters faces into a cohort, and keeps them so that each person can be held out of it."""

    def __init__(self, vectors: Floats, people: PersonLabels, metric: Floats) -> None:
        """With too few people for `TOP_K` centroids, the cohort is empty."""
        from sklearn.cluster import KMeans

        directions, count = unit(vectors @ metric), max(len(vectors) // FACES_PER_CLUSTER, 1)
        runs = (KMeans(count, n_init=1, random_state=n).fit(directions) for n in range(CLUSTERINGS))
        labels = np.concatenate([run.labels_ + at * count for at, run in enumerate(runs)])
        directions, members = np.tile(directions, (CLUSTERINGS, 1)), np.tile(people, CLUSTERINGS)
        sizes = np.bincount(np.unique(np.column_stack([labels, members]), axis=0)[:, 0])
        kept = sizes[labels] >= MIN_PEOPLE_PER_CENTROID
        if len(np.unique(labels[kept])) <= TOP_K:
            kept[:] = False
        self._directions, self._people = directions[kept], members[kept]
        self._labels = np.unique(labels[kept], return_inverse=True)[1]
        self.cohort = Cohort.empty(len(metric))
        if kept.any():
            sums = sums_by_label(self._directions, self._labels)
            centroids = (sums / np.bincount(self._labels)[:, None]).astype(np.float32)
            self.cohort = Cohort(metric, centroids, np.zeros((), "f4"), np.full((2, 2), 0.5, "f4"))
            median = np.median(self.held_out(vectors, people).cohort_scores)
            self.cohort = replace(self.cohort, median_score=np.asarray(median))

    def held_out(self, vectors: Floats, people: PersonLabels) -> Projection:
        """What `Cohort.project` would give if each face's own person were not in the cohort.

        Otherwise the cohort's own faces would get higher offsets than new faces do, and the
        impostor scores that are fitted on them would be too low.
        """
        directions = unit(vectors @ self.cohort.metric)
        sizes = np.bincount(self._labels, minlength=len(self.cohort.centroids)).clip(1)
        counts = np.tile(sizes, (len(directions), 1))
        sums = directions @ self.cohort.centroids.T * counts
        for member, person, label in zip(self._directions, self._people, self._labels, strict=True):
            own = np.flatnonzero(people == person)
            sums[own, label] -= directions[own] @ member
            counts[own, label] -= 1
        return Projection(directions, self.cohort.scores(sums / counts))
