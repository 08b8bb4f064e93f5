"""Which extractor should hold each camera."""

import statistics
from collections.abc import Collection, Mapping

MIN_COST = 0.02
"""The cores counted for an idle camera, because it takes memory and may become busy."""

TOLERANCE = 0.15
"""No camera moves until the heaviest and lightest loads differ by this share of the mean."""

MIN_GAIN = 1.5
"""Costs fluctuate, so a camera moves only if two loads differ by this many times its cost."""


def balance(
    holders: Mapping[str, str], costs: Mapping[str, float], extractors: Collection[str]
) -> dict[str, str]:
    """Each camera's extractor, given its present one and its cost, which is 0 while unknown."""
    if not extractors:
        return dict.fromkeys(holders, "")
    median = statistics.median([cost for cost in costs.values() if cost] or [0])
    weights = {camera: max(costs[camera] or median, MIN_COST) for camera in holders}
    placed = {camera: holder for camera, holder in holders.items() if holder in extractors}
    loads = dict.fromkeys(sorted(extractors), 0.0)
    for camera, holder in placed.items():
        loads[holder] += weights[camera]
    heaviest_first = sorted(holders, key=lambda camera: (-weights[camera], camera))
    for camera in heaviest_first:
        if camera not in placed:
            placed[camera] = min(loads, key=loads.__getitem__)
            loads[placed[camera]] += weights[camera]
    if max(loads.values()) - min(loads.values()) <= TOLERANCE * statistics.fmean(loads.values()):
        return placed
    # Once any camera has to move, even the loads out fully, so that they stay within the tolerance.
    while True:
        lightest = min(loads, key=loads.__getitem__)
        movable = [
            camera
            for camera in heaviest_first
            if loads[placed[camera]] - loads[lightest] >= MIN_GAIN * weights[camera]
        ]
        if not movable:
            return placed
        camera = max(movable, key=lambda each: loads[placed[each]])
        loads[placed[camera]] -= weights[camera]
        loads[lightest] += weights[camera]
        placed[camera] = lightest
