"""One person's 360 classifiers as numbers, and their scores for many probes and people.

A pool is (360, planes, 72) values, and a plane is 71 weights and a bias. The first plane is the
SVM, with its sigmoid folded in. The second, with dynamic selection, is at least zero wherever the
classifier is kept.
"""

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats
from stillwatch.recognizers.esvm.descriptors import DESCRIPTORS, LENGTH, PATCHES
from stillwatch.recognizers.esvm.features import Features

Subspaces = NDArray[np.integer]
"""(360, 71) places among the joined features. A row lies within one patch of one descriptor."""

SUBSPACES_PER_PATCH = 20
DIMENSIONS = 71
CLASSIFIERS = len(DESCRIPTORS) * PATCHES * SUBSPACES_PER_PATCH

PEOPLE_AT_ONCE = 32
PROBES_AT_ONCE = 32
"""Together these keep the classifiers' outputs in the processor's cache."""


def draw_subspaces(seed: int) -> Subspaces:
    """Draw the random subspaces. All people share them, so a probe is split into them only once.

    A patch's features are drawn without replacement until all have been used, and then again.
    Independent draws would favor some of them by chance, which only adds noise to the mean.
    """
    dealt = SUBSPACES_PER_PATCH * DIMENSIONS
    decks = np.tile(np.arange(LENGTH), (len(DESCRIPTORS) * PATCHES, dealt // LENGTH + 1, 1))
    shuffled = np.random.default_rng(seed).permuted(decks, axis=2).reshape(len(decks), -1)
    within = shuffled[:, :dealt].reshape(CLASSIFIERS, DIMENSIONS)
    starts = np.arange(CLASSIFIERS) // SUBSPACES_PER_PATCH * LENGTH
    return np.asarray(np.sort(within) + starts[:, None], np.int16)


def selection_plane(still: Floats, support: Floats) -> Floats:
    """Algorithm 1's test, |x - still| <= |x - support|, is linear in x once it is squared."""
    return np.append(2 * (still - support), support @ support - still @ still).astype(np.float32)


def fused_scores(pools: Floats, probes: Features, subspaces: Subspaces) -> Floats:
    """(probes, people) scores, from 0 to 1, for a flattened pool of each person's."""
    scores = np.empty((len(probes), len(pools)), np.float32)
    for first in range(0, len(probes), PROBES_AT_ONCE):
        rows = slice(first, first + PROBES_AT_ONCE)
        points = in_subspaces(probes[rows], subspaces)
        for start in range(0, len(pools), PEOPLE_AT_ONCE):
            people = slice(start, start + PEOPLE_AT_ONCE)
            scores[rows, people] = _fuse(plane_outputs(pools[people], points)).T
    return scores


def in_subspaces(probes: Features, subspaces: Subspaces) -> Floats:
    """(360, 72, probes): each probe in each subspace, and a 1 for the bias."""
    points = np.ones((CLASSIFIERS, DIMENSIONS + 1, len(probes)), np.float32)
    points[:, :-1] = np.ascontiguousarray(probes.T)[subspaces]
    return points


def plane_outputs(pools: Floats, points: Floats) -> Floats:
    """(planes, 360, people, probes) values, for flattened pools and probes from `in_subspaces`."""
    planes = pools.reshape(len(pools), CLASSIFIERS, -1, DIMENSIONS + 1)
    return np.asarray(planes.transpose(2, 1, 0, 3) @ points)


def _fuse(outputs: Floats) -> Floats:
    """The mean of the kept classifiers, or of all, from (planes, 360, ...) outputs."""
    # The sigmoid is (1 + tanh(x / 2)) / 2, which cannot overflow.
    votes = outputs[0]
    np.tanh(np.multiply(votes, 0.5, out=votes), out=votes)
    mean = votes.mean(axis=0)
    if len(outputs) > 1:
        kept = np.greater_equal(outputs[1], 0, out=outputs[1])
        counts = kept.sum(axis=0)
        np.divide(np.einsum("k...,k...->...", votes, kept), counts, out=mean, where=counts > 0)
    return np.asarray((1 + mean) / 2)
