"""The paper's three training schemes: which calibration faces each pool learns against."""

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.identities import MIN_FACES, PersonLabels, assign_folds
from stillwatch.arrays import Arrays

HELD_OUT_FACES = 400
"""Enough for the sigmoids. A small calibration holds out a fifth."""

MAX_PLANES = 10
"""A model has to fit in a message of 1 MiB, and each plane of a pool takes 101 KiB."""


def assign_pools(
    scheme: int, cameras: NDArray[np.str_], people: PersonLabels, planes: int
) -> Arrays:
    """Each pool's camera, and (pools, faces) masks of its training and held-out faces.

    The first pool has no camera, and serves photos and every camera without a pool of its own.
    """
    photos = cameras == ""
    if scheme == 1 and photos.any() and not photos.all():
        # Train on the stills. Fit the sigmoids on video faces, the impostors that a camera sees.
        names, roles = [""], [(photos, ~photos)]
    else:
        names = ["", *(_busiest(cameras, people, MAX_PLANES // planes - 1) if scheme == 3 else [])]
        roles = [_split((cameras == name) | (name == ""), people) for name in names]
    training, held_out = np.array(roles).swapaxes(0, 1)
    return {"cameras": np.array(names), "fit/training": training, "fit/held_out": held_out}


def _busiest(cameras: NDArray[np.str_], people: PersonLabels, limit: int) -> list[str]:
    """The cameras with enough faces for a pool. One that saw every face uses the first pool."""
    names, counts = np.unique(cameras, return_counts=True)
    return [
        str(names[at])
        for at in np.argsort(-counts, kind="stable")
        if names[at]
        and MIN_FACES <= counts[at] < len(cameras)
        and len(np.unique(people[cameras == names[at]])) > 2
    ][:limit]


def _split(
    members: NDArray[np.bool_], people: PersonLabels
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    held_out = np.zeros_like(members)
    count = min(max(int(members.sum()) // HELD_OUT_FACES, 5), len(np.unique(people[members])))
    # The last fold is the one without the person who has the most faces.
    held_out[members] = assign_folds(people[members], count) == count - 1
    return members & ~held_out, held_out
