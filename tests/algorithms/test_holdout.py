import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.holdout import thinned, trials


@given(st.lists(st.integers(1, 30), min_size=4, max_size=40), st.integers(1, 30))
def test_nobody_is_both_learned_from_and_searched_for(sizes, max_enrolled):
    people = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    for trial in trials(people, max_enrolled, rounds=2):
        assert set(people[trial.learned]).isdisjoint(people[trial.probes])
        assert len(trial.learned) + len(trial.probes) == len(people)
        assert set(trial.enrolled) <= set(trial.probes)
        assert len(set(trial.enrolled)) == min(max_enrolled, len(trial.probes))
        probes, enrolled = np.nonzero(trial.strangers)
        assert (people[trial.probes[probes]] != people[trial.enrolled[enrolled]]).all()


def test_only_a_small_site_needs_every_round():
    assert len(trials(np.arange(20), 24, rounds=2)) == 6
    assert len(trials(np.arange(600), 24, rounds=2)) == 1


def test_too_few_people_are_refused():
    with pytest.raises(InvalidInputError, match="very few people"):
        trials(np.array([0, 0, 1, 1, 2]), 10, rounds=2)


def test_thinning_is_even():
    assert thinned(range(100), 4) == [12, 37, 62, 87]
    assert thinned(range(3), 4) == [0, 1, 2]
