import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.tail import Tail

TAIL = Tail(0.2, 0.05)


@given(st.integers(0, 10**6), st.floats(1e-9, 0.9), st.booleans())
def test_the_threshold_is_where_the_stranger_rate_meets_the_false_alarm_rate(listed, rate, photo):
    conditions = Conditions(listed, rate, photo=photo)
    assert TAIL.stranger_rate(TAIL.threshold(conditions), conditions) == pytest.approx(rate)


def test_longer_lists_and_tracks_need_more():
    alone, many = (TAIL.threshold(Conditions(listed, photo=True)) for listed in (1, 1000))
    assert alone < many < TAIL.threshold(Conditions(1000))


@pytest.mark.parametrize("shape", ["normal", "logistic"])
def test_unseen_strangers_stay_within_the_rate(shape):
    draw = getattr(np.random.default_rng(0), shape)
    tail = Tail.from_arrays(Tail.fit(draw(size=5000)).to_arrays())
    threshold = tail.threshold(Conditions(20, 0.01, photo=True))
    assert 0 < (draw(size=(50_000, 20)).max(axis=1) >= threshold).mean() < 0.015


def test_a_few_pairs_of_one_person_barely_move_it():
    scores = np.random.default_rng(0).normal(size=5000)
    clean, mixed = Tail.fit(scores), Tail.fit(np.append(scores, np.full(25, 50)))
    assert mixed.threshold(Conditions(10)) < 1.1 * clean.threshold(Conditions(10))


def test_equal_scores_are_refused():
    with pytest.raises(InvalidInputError, match="all alike"):
        Tail.fit(np.ones(100))


@given(st.floats(0.01, 0.2), st.integers(8, 5000), st.integers(1, 5000))
def test_a_prior_only_widens_and_the_more_so_the_fewer_the_people(prior, people, more):
    few, many = (Tail(0.2, 0.05, count).widened(prior) for count in (people, people + more))
    assert max(prior, 0.05) >= few.spread >= many.spread >= 0.05


def test_a_large_calibration_is_taken_at_its_word():
    few, many = (Tail(0.2, 0.05, people).widened(0.1).spread for people in (8, 10_000))
    assert few > 0.08
    assert many == pytest.approx(0.05, rel=0.01)
