import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.deep.evidence import FINAL_SHARE, look_share
from stillwatch.recognizers.deep.population import built_in
from stillwatch.recognizers.deep.strangers import Strangers

SPREAD = 0.093


def facing(ranked, listed, strength=10, **others):
    return Strangers.facing(built_in(), strength, ranked, Conditions(listed, photo=True), **others)


def ranked_by_chance(listed, shift=0):
    return np.sort(np.random.default_rng(0).normal(shift, SPREAD, listed))[::-1][:8].tolist()


@given(
    st.floats(1e-9, 0.9),
    st.integers(1, 10**7),
    st.floats(0, 20),
    st.lists(st.floats(-1, 1), min_size=1, max_size=8),
)
def test_the_threshold_is_the_score_whose_rate_was_set(rate, listed, strength, scores):
    strangers = facing(sorted(scores, reverse=True), listed, strength)
    threshold = strangers.threshold(rate)
    assert strangers.rate(threshold) == pytest.approx(rate, rel=1e-4)
    assert 0 <= strangers.rate(threshold + 0.01) < rate < strangers.rate(threshold - 0.01) <= 1


def test_the_threshold_grows_with_the_list_the_strength_and_the_camera():
    by_size = [facing([0] * 8, listed).threshold(0.003) for listed in (30, 10**3, 10**5, 10**7)]
    assert by_size == sorted(set(by_size))
    usual = by_size[1]
    assert facing([0] * 8, 1000, strength=13).threshold(0.003) > usual
    assert facing([0] * 8, 1000, widening=1.1).threshold(0.003) == pytest.approx(1.1 * usual)


def test_a_list_that_resembles_the_face_raises_the_threshold():
    usual, alike = (facing(ranked_by_chance(50, shift), 50) for shift in (0, SPREAD))
    assert alike.threshold(0.003) > usual.threshold(0.003) + SPREAD


def test_one_person_under_two_ids_does_not_raise_it():
    others = ranked_by_chance(50)
    once, twice = facing([0.6, *others[:7]], 51), facing([0.6, 0.59, *others[:6]], 51)
    assert twice.threshold(0.003) == pytest.approx(once.threshold(0.003), abs=0.01)


@pytest.mark.parametrize("shift", [0, 0.5, 1])
@pytest.mark.parametrize("listed", [1, 3, 10, 100])
def test_the_rate_bounds_normal_strangers_however_alike(listed, shift):
    scores = np.random.default_rng(1).normal(shift * SPREAD, SPREAD, (1500, listed))
    rankings = np.sort(scores)[:, ::-1][:, :8].tolist()
    flagged = [facing(each, listed, 11.8).rate(each[0]) <= 0.05 for each in rankings]
    assert np.mean(flagged) <= 0.05


def test_a_track_of_any_length_spends_no_more_than_the_rate():
    assert 0.99 < FINAL_SHARE + sum(map(look_share, range(1, 10**5))) <= 1
