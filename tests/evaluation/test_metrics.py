import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.curves import det_plot, precision_recall_plot, roc_plot
from stillwatch.evaluation.metrics import NEVER, Scores, summarize

# Few distinct values, so that ties are common.
score_lists = st.lists(st.integers(-8, 8).map(float), min_size=1, max_size=40)


def labels_and_scores(genuine, impostor):
    return [1] * len(genuine) + [0] * len(impostor), genuine + impostor


@given(score_lists, score_lists)
def test_curves_agree_with_scikit_learn(genuine, impostor):
    scores, trials = Scores(genuine, impostor), labels_and_scores(genuine, impostor)
    np.testing.assert_allclose(
        scores.roc(), metrics.roc_curve(*trials, drop_intermediate=False)[:2]
    )
    precision, recall, _ = metrics.precision_recall_curve(*trials)
    np.testing.assert_allclose(scores.precision_recall(), (recall[::-1], precision[::-1]))
    ours = set(zip(*np.round(scores.det(), 9), strict=True))
    assert set(zip(*np.round(metrics.det_curve(*trials)[:2], 9), strict=True)) <= ours


@given(score_lists, score_lists, st.sampled_from([0.05, 0.2, 0.5, 1]))
def test_areas_agree_with_scikit_learn(genuine, impostor, limit):
    scores, trials = Scores(genuine, impostor), labels_and_scores(genuine, impostor)
    assert scores.aupr() == pytest.approx(metrics.average_precision_score(*trials))
    # scikit-learn applies McClish's correction, which puts chance at one half.
    area, chance = scores.partial_auc(limit) * limit, limit**2 / 2
    corrected = (1 + (area - chance) / (limit - chance)) / 2
    assert corrected == pytest.approx(metrics.roc_auc_score(*trials, max_fpr=limit))


@given(score_lists, score_lists, st.sampled_from([0, 0.1, 0.25, 0.5, 1]))
def test_operating_points_lie_on_scikit_learns_curve(genuine, impostor, rate):
    scores, trials = Scores(genuine, impostor), labels_and_scores(genuine, impostor)
    false_alarms, hits, _ = metrics.roc_curve(*trials, drop_intermediate=False)
    assert scores.misses_at(rate) == pytest.approx(1 - hits[false_alarms <= rate].max())
    after = np.argmax(false_alarms >= 1 - hits)
    (x0, x1), (y0, y1) = false_alarms[after - 1 : after + 1], 1 - hits[after - 1 : after + 1]
    assert scores.eer() == pytest.approx(x0 + (x1 - x0) * (y0 - x0) / (y0 - x0 + x1 - y1))


def test_no_threshold_accepts_a_wrong_name():
    scores = Scores([5, 5, 5, NEVER], [1, 2, NEVER])
    assert scores.misses_at(1) == 0.25
    assert scores.ecr() == 0.75
    assert scores.partial_auc() == pytest.approx(0.75)
    assert scores.aupr() == 0.75


def test_repeats_give_a_mean_and_its_standard_error():
    (eer,) = summarize([Scores([1], [0]), Scores([0], [1])], ["EER"])
    assert (eer.value, eer.error) == pytest.approx((0.5, 0.5))
    assert summarize([Scores([1], [0])], ["EER"])[0].error is None


def test_plots_average_the_repeats():
    methods = {"mixed": [Scores([2, 3], [0, 1]), Scores([0, 1], [2, 3])]}
    assert roc_plot(methods).curves[0].y[::100] == [0.5, 1]
    assert det_plot(methods, baselines=["mixed"]).curves[0].dashed
    assert precision_recall_plot(methods).curves[0].y[-1] == 0.75


def test_scores_of_one_kind_alone_are_refused():
    with pytest.raises(InvalidInputError, match="both of listed people and of others"):
        Scores([1.0], [])
    with pytest.raises(ValueError, match="not a number"):
        Scores([np.nan, 1], [0])
