import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.algorithms.identities import (
    assign_folds,
    check_enough,
    cluster_by_person,
    lookalikes,
)
from stillwatch.errors import InvalidInputError

TRUTH = np.repeat(np.arange(20), 10)
RANDOM = np.random.default_rng(0)
CENTERS = RANDOM.normal(size=(21, 200)).astype(np.float32)
VECTORS = (CENTERS[TRUTH] + 0.7 * RANDOM.normal(size=(200, 200))).astype(np.float32)


@pytest.mark.parametrize("group_size", [1, 5, 10, 200])
def test_people_are_found_however_faces_are_grouped(group_size):
    groups = [str(index // group_size) for index in range(200)]
    people = cluster_by_person(groups, VECTORS)
    assert np.array_equal(people[:, None] == people, TRUTH[:, None] == TRUTH)


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(2, 5))
def test_nobody_is_in_two_folds_and_no_fold_is_needlessly_empty(people, count):
    chosen = assign_folds(np.array(people), count).tolist()
    assert len(set(zip(people, chosen, strict=True))) == len(set(people))
    assert len(set(chosen)) == min(count, len(set(people)))


def test_only_a_persons_own_faces_are_left_out():
    assert np.array_equal(lookalikes(CENTERS[[3]], VECTORS, TRUTH), TRUTH == 3)
    assert lookalikes(CENTERS[[20]], VECTORS, TRUTH).mean() < 0.03


def test_too_few_faces_are_refused_with_the_number_needed():
    with pytest.raises(InvalidInputError, match=r"at least 20 faces.*given 3"):
        check_enough([None] * 3)
