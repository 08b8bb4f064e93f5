import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from stillwatch.algorithms.pca import Pca
from stillwatch.errors import InvalidInputError


def cloud(count, length, seed=0):
    normal = np.random.default_rng(seed).normal(size=(count, length))
    return (normal * 0.9 ** np.arange(length) + 3).astype(np.float32)


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_agrees_with_scikit_learn(shape):
    vectors, others = cloud(*shape), cloud(5, shape[1], seed=1)
    ours, theirs = Pca.fit(vectors, 10), PCA(10, svd_solver="full").fit(vectors)
    signs = np.sign(np.sum(ours.basis * theirs.components_, axis=1))
    assert ours.project(others) * signs == pytest.approx(theirs.transform(others), abs=1e-3)
    assert ours.deviations**2 == pytest.approx(theirs.explained_variance_, rel=1e-3)


@given(st.integers(2, 20), st.integers(1, 20), st.integers(1, 3), st.integers(1, 30))
def test_repeated_vectors_add_no_noise_to_the_basis(count, length, copies, components):
    vectors = np.tile(cloud(count, length), (copies, 1))
    pca = Pca.fit(vectors, components)
    real = pca.basis[pca.basis.any(axis=1)]
    assert len(real) <= min(count - 1, length, components)
    assert real @ real.T == pytest.approx(np.eye(len(real)), abs=0.02)
    assert np.linalg.norm(pca.directions(cloud(3, length, 1)), axis=1) == pytest.approx(1, abs=1e-4)


def test_storing_barely_moves_a_coefficient():
    vectors = cloud(50, 400)
    pca = Pca.fit(vectors, 20)
    stored = Pca.from_arrays(pca.to_arrays("channel"), "channel")
    error = np.abs(stored.project(vectors) - pca.project(vectors))
    assert error.max() < 1e-3 * np.abs(pca.project(vectors)).max()


@pytest.mark.parametrize("count", [1, 7])
def test_copies_of_one_vector_are_refused(count):
    with pytest.raises(InvalidInputError, match="all the same"):
        Pca.fit(np.tile(cloud(1, 9), (count, 1)), 3)
