"""What merging tracklets and taking spare samples find and cost, on the crowd clip.

python -m tools.accuracy.walks DATA_FOLDER
"""

import sys
from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.settings import Settings
from tools.accuracy.crowd import Crowd
from tools.accuracy.footage import HARDER, ORIGINAL, Version


def counts(crowd: Crowd, recognizer: Recognizer[Any], versions: Iterable[Version]) -> Counter[str]:
    """Summed over both lists, so every walker passes twice."""
    total: Counter[str] = Counter()
    for version in versions:
        found, false_alerts = crowd.screen(version, recognizer).at_rate(DEFAULT_FALSE_ALARM_RATE)
        total.update({"found": found, "false alerts": false_alerts})
        for walk in (each for _, walks in crowd.walks(version, recognizer) for each in walks):
            joins = [(a.walker, b.walker) for a, b in pairwise(walk.steps) if a.track != b.track]
            total["passers-by counted"] += walk.decided
            total["looks"] += len(walk.steps)
            total["joins"] += len(joins)
            total["joins of two people"] += sum(bool(a and b and a != b) for a, b in joins)
    return total


def report(crowd: Crowd) -> None:
    rules: dict[str, dict[str, Any]] = {
        "neither": {"join_seconds": 0, "spare_samples": 0},
        "joining": {"spare_samples": 0},
        "joining and spare looks": {},
    }
    for name, changes in rules.items():
        recognizer = copy(crowd.deep)
        recognizer.sampling = replace(recognizer.sampling, **changes)  # type: ignore[misc]
        for footage, versions in (("original", [ORIGINAL]), ("harder", HARDER)):
            print(f"{name}, {footage}: {dict(counts(crowd, recognizer, versions))}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report(Crowd(Path(sys.argv[1]), Settings().model_files))
