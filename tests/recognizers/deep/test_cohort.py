import numpy as np
import pytest

from stillwatch.arrays import unit
from stillwatch.recognizers.deep.cohort import (
    MIN_PEOPLE_PER_CENTROID,
    CohortBuilder,
    normalized_scores,
)
from stillwatch.recognizers.deep.reference import built_in

LENGTH = 64
IDENTITY = np.eye(LENGTH, dtype=np.float32)


def faces(count, crowded, seed):
    """Random people, who share one direction if they are of the crowded kind."""
    noise = np.random.default_rng(seed).normal(size=(count, LENGTH)).astype(np.float32)
    return unit(unit(noise) + crowded * IDENTITY[0])


def scores(cohort, first, second):
    probes = cohort.probes(cohort.project(first), np.ones(len(first), np.float32))
    return normalized_scores(probes, cohort.project(second).as_models())


@pytest.fixture(scope="module")
def members():
    return np.concatenate([faces(800, False, 0), faces(200, True, 1)])


@pytest.fixture(scope="module")
def builder(members):
    return CohortBuilder(members, np.arange(len(members)), IDENTITY)


def test_a_crowded_kind_loses_most_of_its_excess_and_others_next_to_nothing(builder):
    crowded, usual = ([faces(200, kind, seed) for seed in (2, 3)] for kind in (True, False))
    assert (crowded[0] @ crowded[1].T).mean() > 0.45
    assert scores(builder.cohort, *crowded).mean() < 0.15
    assert abs(scores(builder.cohort, *usual).mean()) < 0.02


def test_members_held_out_have_the_cohort_scores_of_newcomers(builder, members):
    own = members[:800]
    newcomers = builder.cohort.project(faces(800, False, 4)).cohort_scores.mean()
    assert builder.cohort.project(own).cohort_scores.mean() > newcomers + 0.01
    assert builder.held_out(own, np.arange(800)).cohort_scores.mean() == pytest.approx(
        newcomers, abs=0.006
    )


def test_many_faces_of_a_few_people_make_no_centroid():
    few = MIN_PEOPLE_PER_CENTROID - 1
    cohort = CohortBuilder(faces(900, False, 0), np.arange(900) % few, IDENTITY).cohort
    first, second = faces(5, True, 1), faces(5, True, 2)
    assert not cohort.centroids.any()
    assert scores(cohort, first, second) == pytest.approx(first @ second.T, abs=1e-6)


def test_no_built_in_centroid_is_anyone_s_own_vector():
    # One person's direction has length 1, and a mean over unlike people is much shorter.
    assert np.linalg.norm(built_in().cohort.centroids, axis=1).max() < 0.9
