"""Print the tables of docs/internals/accuracy.md: `python -m tools.accuracy DATA_FOLDER [PART...]`.

The parts are groups, confirmed, lfw, studios, crowd and every-frame. With none named, all run.
"""

import math
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from stillwatch.evaluation.estimates import Estimate
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.settings import Settings
from stillwatch.vision.models import Models
from tools.accuracy import confirmed, groups, photos
from tools.accuracy.crowd import Crowd, Tally
from tools.accuracy.footage import HARDER, ORIGINAL
from tools.refit.embeddings import CHILDREN, INFANTS, MASKED

PARTS = ("groups", "confirmed", "lfw", "studios", "crowd", "every-frame")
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


def _groups(people: groups.Groups) -> None:
    lists = [(listed, with_lfw) for with_lfw in (False, True) for listed in (5, 25)]
    counts = [groups.by_group(people, listed, with_lfw=with_lfw) for listed, with_lfw in lists]
    names = [f"{listed} listed" + ", beside LFW" * with_lfw for listed, with_lfw in lists]
    for share in (groups.missed, groups.flagged):
        rows = ((name, *(f"{100 * share(e[name]):.2f}" for e in counts)) for name in counts[0])
        _table(" | ".join([f"{share.__name__}, %", *names]), rows)
    alike = {e: people.screen(people.people(e), 20, 20) for e in (INFANTS, CHILDREN, MASKED)}
    rows = ((name, f"{100 * groups.flagged(each):.2f}") for name, each in alike.items())
    _table("20 of their like listed | flagged, %", rows)


def _confirmed(people: groups.Groups) -> None:
    rows = [
        (when, f"{100 * groups.missed(each):.1f}", f"{100 * groups.flagged(each):.2f}")
        for when, each in zip(("before", "after"), confirmed.after_own_face(people), strict=True)
    ]
    _table("one face confirmed | missed, % | flagged, %", rows)
    print("Own alerts before and after a look-alike's face:", *confirmed.after_look_alike(people))


def report(data: Path, models: Models, parts: Iterable[str]) -> None:
    crowd, people = cache(lambda: Crowd(data, models)), cache(lambda: groups.Groups(data, models))
    for part in parts:
        if part in ("lfw", "studios"):
            _photos(getattr(photos, part)(data, models))
        elif part in ("groups", "confirmed"):
            (_groups if part == "groups" else _confirmed)(people())
        elif part == "crowd":
            _versions(crowd())
        else:
            plain = sum((crowd().screen_plainly(version, math.inf) for version in HARDER), Tally())
            _misses([("plain rule, on every frame", plain)])


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    report(Path(sys.argv[1]), Settings().model_files, sys.argv[2:] or PARTS)
