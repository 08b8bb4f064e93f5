"""A linear SVM with a few positives and thousands of negatives, solved exactly and fast.

It minimizes |w|^2 / 2 + C1 sum(max(0, 1 - w.a - b)) + C2 sum(max(0, 1 + w.x + b)), as libsvm does
(Bashbaghi et al., 2017, equation 1). Only the negatives nearest the positives matter, so the dual
is solved on a small working set, which grows until no other negative lies inside the margin.

Each point has a signed dual coefficient, so that w = sum(coefficient * point), and a residual,
label - w.point. At the optimum, the bias lies between the residuals of the coefficients that can
rise and those that can fall.
"""

from collections.abc import Callable
from typing import cast

import numba
import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats

Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]
NegativeColumns = NDArray[np.int8] | NDArray[np.uint8] | Floats
"""(features, count), contiguous. Bytes are read four times as fast."""

TOLERANCE = 1e-3
"""libsvm's stopping rule, and its default."""

ADDED_AT_ONCE = 48
MAX_STEPS = 100_000


def _compiled[Function: Callable[..., object]](function: Function) -> Function:
    options = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:
        # A read-only container has nowhere to keep the code, and compiles it at each start.
        return cast(Function, numba.njit(function, **options))


def solve(
    positives: Floats,
    negatives: NegativeColumns,
    subspace: Indices,
    usable: NDArray[np.bool_],
    costs: tuple[float, float],
    tolerance: float = TOLERANCE,
) -> tuple[Doubles, float, Indices, Floats]:
    """The weights, the bias, the negative support vectors' numbers, and w.x for every negative.

    `positives` is (count, subspace size). Of `negatives`, `subspace` names the rows and `usable`
    the columns to train on, at least one. `costs` are C1 and C2.
    """
    count = len(positives)
    points = np.ascontiguousarray(positives, np.float64)
    coefficients, members, outside = np.zeros(count), np.zeros(0, np.intp), usable.copy()
    # The first positive is a good starting point where the negatives are centered.
    weights = points[0]
    rising, falling = np.inf, np.inf
    outputs, found = np.empty(len(usable), np.float32), np.empty(ADDED_AT_ONCE, np.intp)
    while True:
        project(weights, negatives, subspace, outputs)
        added = found[: _highest(outputs, outside, tolerance - 1 - rising, found)]
        if not len(added):
            break
        outside[added] = False
        members = np.concatenate([members, added])
        coefficients = np.concatenate([coefficients, np.zeros(len(added))])
        points = np.concatenate([points, np.empty((len(added), len(subspace)))])
        _gather(negatives, subspace, added, points[-len(added) :])
        residuals = -1 - points @ (coefficients @ points)
        residuals[:count] += 2
        rising, falling = _optimize(points, coefficients, residuals, count, costs, tolerance)
        weights = coefficients @ points
    if _highest(outputs, outside, -1 - falling, found[:1]):
        falling = -1 - float(outputs[found[0]])
    return weights, (rising + falling) / 2, members[coefficients[count:] < 0], outputs


@_compiled
def project(
    weights: Doubles, negatives: NegativeColumns, subspace: Indices, outputs: Floats
) -> None:
    """Fill `outputs` with w.x for each negative."""
    for index in range(len(outputs)):
        outputs[index] = 0
    # Four rows at a time, since going over the outputs costs more than the arithmetic does.
    last = len(subspace) - 1
    for at in range(0, len(subspace), 4):
        one, two, three = min(at + 1, last), min(at + 2, last), min(at + 3, last)
        row_0, weight_0 = negatives[subspace[at]], np.float32(weights[at])
        row_1, weight_1 = negatives[subspace[one]], np.float32(weights[one] * (one > at))
        row_2, weight_2 = negatives[subspace[two]], np.float32(weights[two] * (two > one))
        row_3, weight_3 = negatives[subspace[three]], np.float32(weights[three] * (three > two))
        for index in range(len(outputs)):
            outputs[index] += (
                weight_0 * np.float32(row_0[index])
                + weight_1 * np.float32(row_1[index])
                + weight_2 * np.float32(row_2[index])
                + weight_3 * np.float32(row_3[index])
            )


@_compiled
def _highest(outputs: Floats, allowed: NDArray[np.bool_], floor: float, found: Indices) -> int:
    """Fill `found` with the highest allowed outputs above the floor, and say how many there are."""
    count = 0
    for index in range(len(outputs)):
        if outputs[index] > floor and allowed[index]:
            count = min(count + 1, len(found))
            at = count - 1
            while at and outputs[found[at - 1]] < outputs[index]:
                found[at] = found[at - 1]
                at -= 1
            found[at] = index
            if count == len(found):
                floor = outputs[found[count - 1]]
    return count


@_compiled
def _gather(
    negatives: NegativeColumns, subspace: Indices, columns: Indices, points: Doubles
) -> None:
    for at in range(len(subspace)):
        for index in range(len(columns)):
            points[index, at] = negatives[subspace[at], columns[index]]


@_compiled
def _products(points: Doubles, vector: Doubles, products: Doubles) -> None:
    for index in range(len(points)):
        total = 0.0
        for at in range(len(vector)):
            total += points[index, at] * vector[at]
        products[index] = total


@_compiled
def _optimize(
    points: Doubles,
    coefficients: Doubles,
    residuals: Doubles,
    positives: int,
    costs: tuple[float, float],
    tolerance: float,
) -> tuple[float, float]:
    """Move pairs of coefficients, in place, until none gains (Fan, Chen and Lin, 2005).

    Returns the bounds on the bias.
    """
    count = len(points)
    upper, lower, lengths = np.empty(count), np.empty(count), np.empty(count)
    for index in range(count):
        upper[index], lower[index] = (costs[0], 0.0) if index < positives else (0.0, -costs[1])
        _products(points[index : index + 1], points[index], lengths[index:])
    # Most rows are never needed, so each is worked out on first use.
    kernel, known = np.empty((count, count)), np.zeros(count, np.bool_)
    for _ in range(MAX_STEPS):
        first, rising = 0, -np.inf
        for index in range(count):
            residual = residuals[index] if coefficients[index] < upper[index] else -np.inf
            if residual > rising:
                first, rising = index, residual
        if not known[first]:
            _products(points, points[first], kernel[first])
            known[first] = True
        second, falling, best_gain, step = 0, np.inf, 0.0, 0.0
        for index in range(count):
            residual = residuals[index] if coefficients[index] > lower[index] else np.inf
            falling = min(falling, residual)
            gap = max(rising - residual, 0.0)
            curvature = max(lengths[first] + lengths[index] - 2 * kernel[first, index], 1e-9)
            if gap * gap > best_gain * curvature:
                second, best_gain, step = index, gap * gap / curvature, gap / curvature
        if rising - falling < tolerance:
            break
        if not known[second]:
            _products(points, points[second], kernel[second])
            known[second] = True
        step = min(step, upper[first] - coefficients[first], coefficients[second] - lower[second])
        for index, change in ((first, step), (second, -step)):
            coefficients[index] += change
            # Snap to a bound, or rounding error would leave the coefficient counted as free.
            for bound in (lower[index], upper[index]):
                if abs(coefficients[index] - bound) < 1e-10 * costs[1]:
                    coefficients[index] = bound
        for index in range(count):
            residuals[index] -= step * (kernel[first, index] - kernel[second, index])
    return rising, falling
