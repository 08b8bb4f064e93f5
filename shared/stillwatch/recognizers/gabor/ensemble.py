"""A person's linear SVMs, one for each channel, and the mean of their scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.identities import PersonLabels, lookalikes
from stillwatch.arrays import Floats


def fit_model(
    positives: Sequence[Floats], negatives: Floats, usable: NDArray[np.bool_], cost: float
) -> Floats:
    """Every channel's weights, then one bias: the mean of linear scores is itself linear.

    `positives` has (faces, components) for each channel, and `negatives` is (channels, components,
    faces), of which the `usable` are trained on. A negative costs `cost`, and the positives
    together as much as all of those.
    """
    from stillwatch.algorithms.svm import solve

    costs = cost * int(usable.sum()) / len(positives[0]), cost
    components = np.arange(negatives.shape[1])
    svms = [
        solve(own, np.ascontiguousarray(others), components, usable, costs)[:2]
        for own, others in zip(positives, negatives, strict=True)
    ]
    weights, biases = zip(*svms, strict=True)
    return np.concatenate([*weights, [sum(biases)]], dtype=np.float32) / np.float32(len(svms))


def fit_against(own: Sequence[Floats], cohort: Floats, people: PersonLabels, cost: float) -> Floats:
    """Fit a person's model against the calibration faces that do not look like them."""
    joined = cohort.reshape(-1, len(people)).T
    usable = ~lookalikes(np.concatenate(own, axis=1), joined, people)
    model = fit_model(own, cohort, usable, cost)
    if len(own[0]) == 1:
        return model
    # The threshold is set for people with one photo. More photos raise impostor scores too, so the
    # scores are rescaled to the range that the first photo alone gives the calibration faces.
    single = fit_model([channel[:1] for channel in own], cohort, usable, cost)
    scores = mean_scores(np.array([model, single]), [joined])[usable]
    (center, wanted_center), (spread, wanted_spread) = scores.mean(axis=0), scores.std(axis=0)
    scale = min(wanted_spread / max(spread, 1e-6), 1)
    model *= scale
    model[-1] += min(wanted_center - scale * center, 0)
    return model


def mean_scores(models: Floats, probes: Sequence[Floats]) -> Floats:
    """(probes, people), from each channel's (probes, components) coefficients."""
    return np.asarray(np.concatenate(probes, axis=1) @ models[:, :-1].T + models[:, -1])
