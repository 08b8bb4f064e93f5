"""A person's linear SVMs, one for each channel, and the mean of their scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats


def fit_model(
    positives: Sequence[Floats], negatives: Floats, usable: NDArray[np.bool_], cost: float
) -> Floats:
    """Every channel's weights, then one bias: the mean of linear scores is itself linear.

    `positives` has (faces, components) for each channel, and `negatives` is (channels, components,
    faces), of which the `usable` are trained on. A negative costs `cost`, and the positives
    together as much as all of those.
    """
    from stillwatch.recognizers.svm import solve

    costs = cost * int(usable.sum()) / len(positives[0]), cost
    components = np.arange(negatives.shape[1])
    svms = [
        solve(own, np.ascontiguousarray(others), components, usable, costs)[:2]
        for own, others in zip(positives, negatives, strict=True)
    ]
    weights, biases = zip(*svms, strict=True)
    return np.concatenate([*weights, [sum(biases)]], dtype=np.float32) / np.float32(len(svms))


def mean_scores(models: Floats, probes: Sequence[Floats]) -> Floats:
    """(probes, people), from each channel's (probes, components) coefficients."""
    return np.asarray(np.concatenate(probes, axis=1) @ models[:, :-1].T + models[:, -1])
