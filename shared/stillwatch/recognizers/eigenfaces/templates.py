"""A person's model: their templates, laid out so that a shard is one matrix product."""

import numpy as np

from stillwatch.arrays import Floats
from stillwatch.errors import TooLargeError
from stillwatch.limits import MAX_FACES_PER_PERSON
from stillwatch.recognizers.eigenfaces.space import distances

IMPOSTOR_QUANTILE = 0.05
"""The quantile of the cohort's distances that measures how near impostors come to a model."""


def pack(templates: Floats, penalty: float = 1) -> Floats:
    """A model whose distance from a probe is that of its nearest template, times `penalty`.

    Each slot holds the factors of x, |x|^2 and 1 in the squared distance. Spare slots repeat a
    template, since every model has the same length.
    """
    if len(templates) > MAX_FACES_PER_PERSON:
        raise TooLargeError(
            f"a person has {len(templates)} faces; the limit is {MAX_FACES_PER_PERSON}"
        )
    slots = np.column_stack([-2 * templates, np.ones(len(templates)), (templates**2).sum(axis=1)])
    length = MAX_FACES_PER_PERSON * slots.shape[1]
    return np.resize(penalty**2 * slots, length).astype(np.float32)


def nearest(models: Floats, probes: Floats) -> Floats:
    """(probes, people) distances."""
    terms = np.column_stack([probes, (probes**2).sum(axis=1), np.ones(len(probes), np.float32)])
    slots = models.reshape(-1, terms.shape[1])
    found = np.empty((len(probes), len(models)), np.float32)
    # Work in batches, since the product holds 24 values for each one that is kept.
    for start in range(0, len(probes), step := 32):
        squares = slots @ terms[start : start + step].T
        found[start : start + step] = (
            squares.reshape(len(models), MAX_FACES_PER_PERSON, squares.shape[1]).min(axis=1).T
        )
    return np.asarray(np.sqrt(np.maximum(found, 0)), np.float32)


def penalty_of(templates: Floats, cohort: Floats) -> float:
    """How many times nearer impostors come to all these templates than to a typical one.

    The threshold is set for people with one photo, whose penalty is 1. More templates, and above
    all the smooth mean images, lie nearer to everyone, and would raise the FPIR.
    """
    apart = distances(cohort, templates)
    singly = np.median(np.quantile(apart, IMPOSTOR_QUANTILE, axis=0))
    together = np.quantile(apart.min(axis=1), IMPOSTOR_QUANTILE)
    return float(singly / together) if together > 0 else 1
