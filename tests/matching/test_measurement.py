"""Simulated sites, where it is known who is a stranger."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from stillwatch.matching.measurement import GROUPS, Histograms, TopScores, top_scores
from stillwatch.recognizers.decision import Match, MatchDecision, Verdict

RATE = 0.003
UNDERSTATED = {"shift": 2, "spread": 0.6}


def simulated_tracks(
    seed, count, listed=25, shift=0, spread=0, minority=1, on_list=0, own_score=3.5
):
    """The recognizer takes a stranger's score against one person to be standard normal.

    A `minority` of faces score higher against everyone, by `shift` give or take `spread`.
    """
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(count, listed))
    is_listed = np.flatnonzero(rng.random(count) < on_list)
    own = rng.normal(own_score, 1.3, len(is_listed))
    scores[is_listed, rng.integers(listed, size=len(is_listed))] = own
    scores += (rng.random((count, 1)) < minority) * rng.normal(shift, spread, (count, 1))
    rates = -np.expm1(listed * np.log1p(-norm.sf(np.sort(scores)[:, :-3:-1])))
    return list(map(TopScores, *rates.T, scores.argmax(axis=1) % GROUPS, strict=True))


def correction_of(tracks):
    histograms = Histograms()
    histograms.add(tracks)
    return Histograms.from_bytes(histograms.to_bytes()).correction()


def flagged(site, tracks, rate=RATE, repeats=8):
    """The share of other strangers who are flagged after measuring, for each repeat."""
    impostors = np.array(
        [each.best for each in simulated_tracks(99, 50_000, **site | {"on_list": 0})]
    )
    corrections = [correction_of(simulated_tracks(seed, tracks, **site)) for seed in range(repeats)]
    return np.array([np.mean(impostors <= each.nominal_rate(rate)) for each in corrections])


@pytest.mark.parametrize("tracks", [150, 2000])
@pytest.mark.parametrize(
    ("on_list", "own_score"),
    [(0, 0), (0.02, 6), (0.5, 3.5), (0.5, 2.5), (1, 3)],
    ids=["strangers", "a few listed", "half missed", "half in very poor footage", "all listed"],
)
def test_a_well_calibrated_recognizer_is_hardly_tightened_whoever_passes(
    tracks, on_list, own_score
):
    for seed in range(5):
        seen = simulated_tracks(seed, tracks, on_list=on_list, own_score=own_score)
        assert RATE / 3 < correction_of(seen).nominal_rate(RATE) <= RATE


@pytest.mark.parametrize(
    "site",
    [
        UNDERSTATED,
        UNDERSTATED | {"on_list": 0.02, "own_score": 5},
        UNDERSTATED | {"minority": 0.05},
    ],
    ids=["everyone", "with listed people", "a minority"],
)
def test_a_recognizer_that_understates_its_fpir_comes_to_hold_its_rate_within_2000_tracks(site):
    assert np.mean(flagged(site, 0, repeats=1)) > 8 * RATE
    assert RATE / 4 < np.mean(flagged(site, 2000)) < 1.5 * RATE


def test_a_busy_camera_measures_the_low_rate_that_a_budget_brings():
    assert 0.0002 < np.mean(flagged(UNDERSTATED, 20_000, rate=0.0005, repeats=2)) < 0.001
    assert correction_of(simulated_tracks(0, 20_000)).lowest_measured_rate == 3 / 20_000


@pytest.mark.parametrize("runner_up", [0.5, 1e-3, 1e-9])
def test_one_look_alike_changes_nothing_however_often_they_pass(runner_up):
    others = simulated_tracks(0, 1000)
    for times in (10, 300, 20_000):
        seen = others + [TopScores(runner_up / 1000, runner_up, 3)] * times
        assert correction_of(seen).nominal_rate(RATE) > RATE / 2


@pytest.mark.parametrize(("later", "raised"), [(UNDERSTATED, True), ({}, False)])
def test_a_raised_threshold_lasts_only_as_long_as_the_high_impostor_scores(later, raised):
    histograms = Histograms()
    for day, site in enumerate([UNDERSTATED] * 5 + [later] * 2):
        histograms.add(simulated_tracks(day, 300, **site))
        histograms.age(1)
        histograms = Histograms.from_bytes(histograms.to_bytes())
    assert (histograms.correction().nominal_rate(RATE) < RATE / 3) == raised


def nearest_of(*rates):
    ranked = [Match(f"p{at}", 0, rate) for at, rate in enumerate(rates)] + [None]
    return lambda left_out: MatchDecision(Verdict.UNKNOWN, best=ranked[len(left_out)])


def test_a_list_of_one_measures_nothing():
    """A missed person and an understated FPIR would look the same."""
    assert top_scores(nearest_of(1e-4)) is None
    assert correction_of([]).nominal_rate(RATE) == RATE


def test_a_person_who_is_listed_twice_is_not_their_own_runner_up():
    assert top_scores(nearest_of(1e-12, 1e-11, 0.4)).runner_up == 0.4
    assert top_scores(nearest_of(1e-12, 1e-11, 1e-9)).runner_up == 1e-11


RATES = st.floats(0, 1) | st.floats(0, 700).map(lambda x: float(np.exp(-x)))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(RATES, RATES, st.integers(0, GROUPS - 1)), max_size=30))
def test_whatever_is_seen_no_threshold_is_lowered_and_a_match_shows_a_rate_within_its_own(seen):
    correction = correction_of([TopScores(*each) for each in seen] * 20)
    rates = [1e-7, 1e-4, RATE, 0.3]
    nominal = [correction.nominal_rate(rate) for rate in rates]
    assert nominal == sorted(nominal)
    for rate, asked in zip(rates, nominal, strict=True):
        assert 0 < asked <= rate
        assert asked < 1e-299 or correction.corrected_rate(asked) <= rate * (1 + 1e-6)
