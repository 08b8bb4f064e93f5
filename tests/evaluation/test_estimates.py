import numpy as np
import pytest
from scipy.stats import binomtest

from stillwatch.evaluation.estimates import rate_of


@pytest.mark.parametrize("events", [0, 3, 100, 200])
def test_one_trial_a_person_gives_wilsons_interval(events):
    estimate = rate_of(np.arange(200) < events, np.arange(200))
    expected = binomtest(events, 200).proportion_ci(method="wilson")
    assert estimate.value == events / 200
    assert estimate.interval == pytest.approx(expected, abs=3e-4)


def test_trying_the_same_faces_again_does_not_narrow_the_interval():
    events, people = np.arange(50) < 10, np.arange(50)
    again = rate_of(np.tile(events, 20), np.tile(people, 20))
    assert again.interval == pytest.approx(rate_of(events, people).interval)


def test_the_interval_covers_the_truth_though_people_differ():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(60), 10)
    samples = (rng.random(600) < rng.beta(0.5, 2, 60)[people] for _ in range(400))
    intervals = [rate_of(events, people).interval for events in samples]
    assert 0.92 <= np.mean([low <= 0.2 <= high for low, high in intervals]) <= 0.98
