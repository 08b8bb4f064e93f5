"""Fitting one person's pool of exemplar SVMs."""

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms import svm
from stillwatch.algorithms.identities import PersonLabels, similarity_outliers
from stillwatch.arrays import Floats
from stillwatch.recognizers.esvm.ensemble import CLASSIFIERS, DIMENSIONS, Subspaces, selection_plane
from stillwatch.recognizers.esvm.features import SCALE, Features
from stillwatch.recognizers.esvm.schemes import HELD_OUT_FACES

Mask = NDArray[np.bool_]

PATCH_LENGTH = 16
"""The length of a patch's vector to which the paper's costs apply. It leaves an SVM about 22
support vectors, near the paper's 18."""

COSTS = (1 * (PATCH_LENGTH / SCALE) ** 2, 0.01 * (PATCH_LENGTH / SCALE) ** 2)
"""C1 = 1 and C2 = 0.01. Scaling the costs gives the same SVM as scaling the features."""

LABEL_SMOOTHING = 0.2
"""How far the sigmoids' targets stop short of 0 and 1. A person's real video faces score between
their degraded copies and the impostors, where a steep sigmoid would already be flat."""

NEWTON_STEPS = 5


def lookalike_negatives(
    stills: Features, negatives: NDArray[np.int8], people: PersonLabels, photos: Mask
) -> Mask:
    """The (features, faces) calibration faces that may be of the person in the stills."""
    similarity = np.empty(len(people), np.float32)
    svm.project(stills.mean(axis=0), negatives, np.arange(len(negatives)), similarity)
    found = np.zeros(len(people), bool)
    # Any two stills are more alike than a still and a video face, so test each kind apart.
    for kind in filter(np.any, (photos, ~photos)):
        found[kind] = similarity_outliers(similarity[kind], people[kind])
    return found


def fit_pool(
    stills: Features,
    copies: Features,
    negatives: NDArray[np.int8],
    roles: tuple[Mask, Mask],
    subspaces: Subspaces,
    selection: bool,
) -> Floats:
    """Train a pool, in the layout that the `ensemble` module describes.

    `roles` mark the negatives to train on, and those held out for the sigmoids.
    """
    training, held_out = roles[0], _thinned(roles[1])
    still = stills.mean(axis=0, dtype=np.float32)
    planes = np.zeros((CLASSIFIERS, 1 + selection, DIMENSIONS + 1), np.float32)
    impostors = np.empty((CLASSIFIERS, len(held_out)), np.float32)
    for plane, outputs, subspace in zip(planes, impostors, subspaces.astype(np.intp), strict=True):
        positives = stills[:, subspace].astype(np.float32)
        # The sigmoid has an offset of its own, which takes the bias's place.
        plane[0, :-1], _, support, every = svm.solve(
            positives, negatives, subspace, training, COSTS
        )
        outputs[:] = every[held_out]
        if selection:
            center, vectors = still[subspace], negatives[subspace[:, None], support].T
            nearest = vectors[np.square(vectors - center).sum(axis=1).argmin()]
            plane[1] = selection_plane(center, nearest.astype(np.float32))
    own = np.einsum("ckd,kd->kc", copies[:, subspaces], planes[:, 0, :-1])
    slopes, planes[:, 0, -1] = fit_sigmoids(own, impostors)
    planes[:, 0, :-1] *= slopes[:, None]
    return planes


def fit_sigmoids(own: Floats, impostors: Floats) -> tuple[Floats, Floats]:
    """Each classifier's slope and offset (equation 2), from its (classifiers, faces) outputs.

    As in Platt (1999), the targets stop short of 0 and 1, or these two sets, which seldom overlap,
    would give a step. The sets weigh the same, so that the calibration's size does not matter.
    """
    sizes = np.array([own.shape[1], impostors.shape[1]])
    targets = np.repeat([1 - LABEL_SMOOTHING, LABEL_SMOOTHING], sizes).astype(np.float32)
    weights = np.repeat(1 / sizes, sizes).astype(np.float32)
    outputs = np.concatenate([own, impostors], axis=1)
    middle = outputs @ weights / 2
    outputs -= middle[:, None]
    spread = np.sqrt(outputs**2 @ weights / 2) + 1e-6
    outputs /= spread[:, None]
    slope, offset = np.zeros((2, len(outputs)), np.float32)
    for _ in range(NEWTON_STEPS):
        probabilities = (1 + np.tanh((slope[:, None] * outputs + offset[:, None]) / 2)) / 2
        errors, curvatures = probabilities - targets, probabilities * (1 - probabilities)
        by_slope, by_offset = (errors * outputs) @ weights, errors @ weights
        plain, mixed, squared = ((curvatures * outputs**power) @ weights for power in range(3))
        determinant = plain * squared - mixed**2 + 1e-6
        slope -= (plain * by_slope - mixed * by_offset) / determinant
        offset -= (squared * by_offset - mixed * by_slope) / determinant
    slope /= spread
    offset -= slope * middle
    return slope, offset


def _thinned(mask: Mask) -> NDArray[np.intp]:
    chosen = np.flatnonzero(mask)
    return chosen[:: max(len(chosen) // HELD_OUT_FACES, 1)]
