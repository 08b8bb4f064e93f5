"""The array types that the numerical code passes around, and a few operations on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""(height, width, 3) in blue, green, red order, or (height, width) where it is called gray."""

Floats = NDArray[np.float32]

Arrays = dict[str, NDArray[Any]]
"""Named arrays of numbers or strings: what services exchange on a recognizer's behalf."""


def row_count(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def stacked(parts: Sequence[Arrays]) -> Arrays:
    """Concatenate the rows of several sets of arrays that have the same names."""
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def unit(vectors: Floats) -> Floats:
    """Scale vectors to a norm of 1 along the last axis. A zero vector stays zero."""
    norms = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(norms, 1e-12), np.float32)


def sums_by_label(vectors: Floats, labels: NDArray[np.intp]) -> Floats:
    """Sum the vectors that share a label. There is a row for each label that occurs, ascending."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.asarray(np.add.reduceat(vectors[order], starts))
