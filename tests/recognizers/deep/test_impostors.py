from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.recognizers.deep.deciding import FINAL_SHARE, sample_share
from stillwatch.recognizers.deep.impostors import ImpostorDistribution
from stillwatch.recognizers.deep.population import Z_SCORES
from stillwatch.recognizers.deep.reference import built_in

SPREAD = 0.1
NORMAL = ImpostorDistribution((SPREAD * Z_SCORES).tolist())


def rankings(listed, shift=0, count=1, seed=0):
    scores = np.random.default_rng(seed).normal(shift * SPREAD, SPREAD, (count, listed))
    return np.sort(scores)[:, ::-1][:, :8].tolist()


def flagged(ranked, listed, rate):
    return np.mean([NORMAL.for_gallery(listed, each).fpir(each[0]) <= rate for each in ranked])


@given(
    st.floats(1e-40, 0.9),
    st.integers(1, 10**7),
    st.floats(0, 20),
    st.lists(st.floats(-1, 1), min_size=1, max_size=8),
    st.floats(1, 2),
    st.floats(0, 0.1),
)
def test_the_threshold_is_the_score_whose_rate_was_set(
    rate, listed, norm, scores, spread_scale, margin
):
    tail = built_in().population.tail(norm).tolist()
    impostors = ImpostorDistribution(tail, spread_scale, margin).for_gallery(
        listed, sorted(scores, reverse=True)
    )
    threshold = impostors.threshold(rate)
    assert impostors.fpir(threshold) == pytest.approx(rate, rel=1e-4, abs=0)
    assert 0 <= impostors.fpir(threshold + 0.01) < rate < impostors.fpir(threshold - 0.01) <= 1


def test_the_threshold_grows_with_the_list_the_norm_and_the_camera():
    by_size = [NORMAL.for_gallery(listed).threshold(0.003) for listed in (30, 10**3, 10**5, 10**7)]
    assert by_size == sorted(set(by_size))
    wider = ImpostorDistribution(NORMAL.tail, spread_scale=1.1).for_gallery(1000)
    assert wider.threshold(0.003) == pytest.approx(1.1 * by_size[1])
    usual, clear = (
        ImpostorDistribution(built_in().population.tail(each).tolist()) for each in (10, 13)
    )
    assert clear.threshold(1e-5) > usual.threshold(1e-5)


def test_a_list_that_resembles_the_face_raises_the_threshold_and_an_unlike_one_lowers_it():
    unlike, usual, alike = (
        NORMAL.for_gallery(500, rankings(500, shift)[0]).threshold(0.003)
        for shift in (-1.5, 0, 1.5)
    )
    assert unlike + SPREAD / 2 < usual < alike - SPREAD / 2


def test_the_tail_is_lowered_only_for_a_gallery_that_shows_itself_unlike_the_probe():
    shiftable = replace(NORMAL, max_shift=0.04)
    alike, unlike = rankings(100)[0], rankings(100, -1.5)[0]
    assert shiftable.for_gallery(100, alike).tail == pytest.approx(NORMAL.tail)
    assert shiftable.for_gallery(100, unlike).tail[0] == pytest.approx(-0.04)
    assert shiftable.for_gallery(3, unlike[:3]).tail == NORMAL.tail


def test_one_person_under_two_ids_does_not_raise_it():
    (others,) = rankings(50)
    once, twice = (NORMAL.for_gallery(51, [0.6, *each][:8]) for each in (others, [0.59, *others]))
    assert twice.threshold(0.003) == pytest.approx(once.threshold(0.003), abs=0.01)


def test_someone_who_fills_the_ranking_under_many_ids_is_still_matched():
    assert NORMAL.for_gallery(100, [0.7] * 8).fpir(0.7) < 0.003


@pytest.mark.parametrize("shift", [-2, -1, -0.5, 0])
@pytest.mark.parametrize("listed", [1, 3, 10, 100, 1000])
def test_the_rate_bounds_impostors_who_are_like_the_list_or_less(listed, shift):
    # 4,000 trials at 5% vary by a third of a point.
    assert flagged(rankings(listed, shift, 4000), listed, 0.05) <= 0.06


@pytest.mark.parametrize("alike", [1, 7, 20, 100])
def test_a_few_like_people_are_not_hidden_by_a_long_unlike_list(alike):
    parts = rankings(alike, 0, 3000), rankings(1000, -3, 3000, seed=1)
    ranked = [sorted(few + many, reverse=True)[:8] for few, many in zip(*parts, strict=True)]
    assert flagged(ranked, 1000 + alike, 0.01) <= 0.015


def test_a_track_of_any_length_spends_no_more_than_the_rate():
    assert 0.99 < FINAL_SHARE + sum(map(sample_share, range(1, 10**5))) <= 1
