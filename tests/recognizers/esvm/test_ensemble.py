import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from stillwatch.algorithms import svm
from stillwatch.matching.local import encode
from stillwatch.recognizers.esvm.ensemble import draw_subspaces, fused_scores
from stillwatch.recognizers.esvm.features import joined
from stillwatch.recognizers.esvm.training import COSTS, LABEL_SMOOTHING, fit_pool, fit_sigmoids
from tests.support import plain_esvm


@pytest.fixture(scope="module")
def views(esvm, people):
    """A still's features, then its copies'."""
    return joined(encode(esvm, esvm.views(people[0][:1])))


@pytest.fixture(scope="module")
def plain_pool(esvm, views):
    site = esvm.calibration
    negatives = site["fit/negatives"].T[site["fit/training"][0]]
    return plain_esvm.train(views[0], negatives, site["subspaces"], tolerance=1e-6)


def test_every_svm_is_libsvms(esvm, views, plain_pool):
    site = esvm.calibration
    for subspace, (expected, _) in zip(site["subspaces"].astype(np.intp), plain_pool, strict=True):
        weights, bias, _, _ = svm.solve(
            views[:1, subspace], site["fit/negatives"], subspace, site["fit/training"][0], COSTS
        )
        assert np.linalg.norm(weights - expected.coef_[0]) < 2e-3 * np.linalg.norm(weights)
        assert bias == pytest.approx(expected.intercept_[0], abs=2e-3)


@pytest.mark.parametrize("selection", [False, True])
def test_batched_scores_are_algorithm_1s(esvm, people, views, plain_pool, selection, monkeypatch):
    """The reference has its own SVMs, support vectors and distances."""
    site, solve = esvm.calibration, svm.solve
    monkeypatch.setattr(svm, "solve", lambda *arguments: solve(*arguments, tolerance=1e-6))
    subspaces, negatives = site["subspaces"], site["fit/negatives"]
    roles = site["fit/training"][0], site["fit/held_out"][0]
    own, impostors = (
        np.array(
            [
                each.decision_function(rows[:, subspace])
                for (each, _), subspace in zip(plain_pool, subspaces, strict=True)
            ]
        )
        for rows in (views[1:], negatives.T[roles[1]])
    )
    sigmoids = np.transpose(fit_sigmoids(own, impostors))
    # Nothing is farther from the still than its opposite, for which no classifier is kept.
    probes = np.vstack([joined(encode(esvm, [*people[0][1:4], *people[1][:2]])), -views[:1]])
    expected = [
        plain_esvm.score(probe, views[0], plain_pool, subspaces, sigmoids, selection)
        for probe in probes
    ]
    pool = fit_pool(views[:1], views[1:], negatives, roles, subspaces, selection)
    found = fused_scores(pool.reshape(1, -1), probes, subspaces)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)


def test_a_score_does_not_depend_on_what_is_scored_with_it():
    random, subspaces = np.random.default_rng(0), draw_subspaces(0)
    pools = random.normal(0, 0.01, (70, 360 * 2 * 72)).astype(np.float32)
    probes = random.integers(-40, 40, (40, 18 * 256), dtype=np.int8)
    together = fused_scores(pools, probes, subspaces)
    for probe, person in [(0, 0), (31, 32), (32, 31), (39, 69)]:
        alone = fused_scores(pools[[person]], probes[[probe]], subspaces)
        assert together[probe, person] == pytest.approx(alone.item(), abs=1e-5)


@pytest.mark.parametrize("gap", [0.5, 3, 50])
def test_a_sigmoid_is_the_logistic_regression_on_softened_targets(gap):
    random = np.random.default_rng(0)
    own, impostors = random.normal(gap, 2, 12), random.normal(0, 1, 200)
    outputs = np.concatenate([own, impostors])
    targets, weights = (
        np.repeat(each, [12, 200]) for each in ([1 - LABEL_SMOOTHING, LABEL_SMOOTHING], [200, 12])
    )
    expected = LogisticRegression(alpha=0, tol=1e-9).fit(
        np.tile(outputs, 2)[:, None],
        np.repeat([1, 0], 212),
        np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    slope, offset = fit_sigmoids(own[None], impostors[None])
    probabilities = expected.predict_proba(outputs[:, None])[:, 1]
    np.testing.assert_allclose(expit(slope * outputs + offset), probabilities, atol=1e-4)


def test_subspaces_cover_their_patch_evenly_and_follow_the_seed():
    subspaces = draw_subspaces(1)
    assert subspaces.shape == (360, 71)
    assert (subspaces // 256 == np.arange(360)[:, None] // 20).all()
    assert set(np.bincount(subspaces.ravel())) == {5, 6}
    assert np.array_equal(subspaces, draw_subspaces(1))
    assert not np.array_equal(subspaces, draw_subspaces(2))
