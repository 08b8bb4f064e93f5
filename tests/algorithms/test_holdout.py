import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.algorithms.holdout import held_out_folds, thinned
from stillwatch.errors import InvalidInputError


@given(st.lists(st.integers(1, 30), min_size=4, max_size=40), st.integers(1, 30))
def test_nobody_is_both_trained_on_and_searched_for(sizes, max_enrolled):
    people = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    for fold in held_out_folds(people, max_enrolled, rounds=2):
        assert set(people[fold.training]).isdisjoint(people[fold.probes])
        assert len(fold.training) + len(fold.probes) == len(people)
        assert set(fold.enrolled) <= set(fold.probes)
        assert len(set(fold.enrolled)) == min(max_enrolled, len(fold.probes))
        probes, enrolled = np.nonzero(fold.is_impostor)
        assert (people[fold.probes[probes]] != people[fold.enrolled[enrolled]]).all()


def test_only_a_small_site_needs_every_round():
    assert len(held_out_folds(np.arange(20), 24, rounds=2)) == 6
    assert len(held_out_folds(np.arange(600), 24, rounds=2)) == 1


def test_too_few_people_are_refused():
    with pytest.raises(InvalidInputError, match="very few people"):
        held_out_folds(np.array([0, 0, 1, 1, 2]), 10, rounds=2)


def test_thinning_is_even():
    assert thinned(range(100), 4) == [12, 37, 62, 87]
    assert thinned(range(3), 4) == [0, 1, 2]
