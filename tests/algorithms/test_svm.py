import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from stillwatch.algorithms.svm import solve


def libsvm(positives, negatives, costs):
    labels = [1] * len(positives) + [0] * len(negatives)
    svm = SVC(kernel="linear", class_weight={1: costs[0], 0: costs[1]}, tol=1e-7)
    return svm.fit(np.vstack([positives, negatives]), labels)


@given(
    seed=st.integers(0, 999),
    positives=st.sampled_from([1, 1, 3, 30]),
    negatives=st.sampled_from([2, 60, 400, 3000]),
    scale=st.sampled_from([1e-5, 1e-4, 1e-3, 1.0]),
)
def test_weights_and_bias_are_libsvms(seed, positives, negatives, scale):
    random = np.random.default_rng(seed)
    rows = random.integers(0, 100, (negatives, 60), dtype=np.uint8)
    subspace, usable = random.integers(0, 60, 39), random.random(negatives) < 0.8
    usable[0] = True
    own = random.integers(20, 120, (positives, 39)).astype(np.float32)
    # Where C1 is a multiple of C2, a range of biases can be best, and rounding picks libsvm's.
    costs = scale, 0.0131 * scale
    weights, bias, support, outputs = solve(own, rows.T.copy(), subspace, usable, costs, 1e-7)
    expected = libsvm(own, rows[usable][:, subspace], costs)
    assert np.linalg.norm(weights - expected.coef_[0]) < 1e-3 * np.linalg.norm(weights)
    assert bias == pytest.approx(expected.intercept_[0], abs=2e-3)
    assert outputs == pytest.approx(rows[:, subspace] @ weights, abs=1e-4)
    assert usable[support].all()
    assert (outputs[support] + bias > -1.001).all()


def test_identical_negatives_and_a_positive_among_them_end():
    negatives = np.full((5, 2000), 7, np.uint8)
    own = np.full((1, 5), 7, np.float32)
    weights, bias, _, _ = solve(own, negatives, np.arange(5), np.ones(2000, bool), (1.0, 0.01))
    assert weights == pytest.approx(0, abs=1e-9)
    assert bias == pytest.approx(-1)
