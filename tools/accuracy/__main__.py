"""Print the tables of docs/accuracy.md: `python -m tools.accuracy DATA_FOLDER [PART...]`.

The parts are lfw, studios, crowd, every-frame and ingredients. With none named, all run.
"""

import math
import sys
from collections.abc import Iterable
from pathlib import Path

from stillwatch.evaluation.estimates import Estimate
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.settings import Settings
from stillwatch.vision.models import Models
from tools.accuracy import photos
from tools.accuracy.crowd import Crowd, Tally
from tools.accuracy.footage import HARDER, ORIGINAL
from tools.accuracy.ingredients import variants

PARTS = ("lfw", "studios", "crowd", "every-frame", "ingredients")
FALSE_ALERTS = (0, 1, 3, 7)


def _table(columns: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"| {columns} |\n" + "|---" * (columns.count("|") + 1) + "|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def _percent(estimate: Estimate) -> str:
    low, high = estimate.interval or (math.nan, math.nan)
    return f"{100 * estimate.value:.2f} ({100 * low:.2f} to {100 * high:.2f})"


def _photos(rows: Iterable[photos.Row]) -> None:
    _table(
        "data | listed | rate set, % | strangers flagged, % | listed people missed, %",
        (
            (r.name, r.listed, f"{100 * r.rate:g}", _percent(r.flagged), _percent(r.missed))
            for r in rows
        ),
    )


def _misses(tallies: Iterable[tuple[str, Tally]]) -> None:
    _table(
        " | ".join(["misses of 144, at this many false alerts", *map(str, FALSE_ALERTS)]),
        ((name, *(len(t.true) - t.tuned(count) for count in FALSE_ALERTS)) for name, t in tallies),
    )


def _versions(crowd: Crowd) -> None:
    both = {v.name: (crowd.screen(v), crowd.screen_plainly(v)) for v in (ORIGINAL, *HARDER)}
    ours, plain = (sum((both[v.name][side] for v in HARDER), Tally()) for side in (0, 1))
    both["the six harder versions, pooled"] = ours, plain
    _table(
        "footage | deep: found | deep: false alerts | plain rule, tuned: found",
        ((name, *a.at_rate(DEFAULT_FALSE_ALARM_RATE), b.tuned(0)) for name, (a, b) in both.items()),
    )
    _table(
        "rate set, % | found of 144 | false alerts",
        ((f"{100 * rate:g}", *ours.at_rate(rate)) for rate in (*photos.RATES, 0.2)),
    )
    _misses([("deep", ours), ("plain rule", plain)])


def report(data: Path, models: Models, parts: Iterable[str]) -> None:
    crowd = None
    for part in parts:
        if part in ("lfw", "studios"):
            _photos(getattr(photos, part)(data, models))
            continue
        crowd = crowd or Crowd(data, models)
        if part == "crowd":
            _versions(crowd)
        elif part == "every-frame":
            plain = sum((crowd.screen_plainly(version, math.inf) for version in HARDER), Tally())
            _misses([("plain rule, on every frame", plain)])
        else:
            _misses(variants(crowd, data))


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    report(Path(sys.argv[1]), Settings().model_files, sys.argv[2:] or PARTS)
