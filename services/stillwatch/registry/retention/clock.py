"""Telling how old something is, with a clock that may be wrong.

A clock that has jumped forward looks just like a site that was switched off, and so does a slow
clock that has been put right. So the site records its clock as runs, in which it read the clock
often, with gaps between them. A row's age is the length of all runs and gaps since its timestamp,
less the longest gap. A single jump of the clock therefore cannot make anything old, while data on
a site that is used only now and then still ages.
"""

import logging
import math
import time
from bisect import bisect_right, insort
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.tables.retention import clock_runs

HOUR, DAY = 3600, 86_400

MAX_STEP = 300.0
"""Two readings that are no more seconds apart than this belong to one run."""

RECORD_SECONDS = 60.0
"""How often the current run is saved."""

MAX_PLAUSIBLE_GAP = 180 * DAY
"""If the second longest gap is longer than this, it does not count either."""

log = logging.getLogger(__name__)


class Span(NamedTuple):
    """The dates from `first` to `last`, in seconds since 1970."""

    first: float
    last: float


class ClockHistory:
    """The runs of a site's clock, oldest first. The last one ends now.

    The first starts at 0, since there is no reason to doubt the dates that came before it.
    """

    def __init__(self, runs: Sequence[Span] = ()) -> None:
        self.runs = list(runs)

    @property
    def now(self) -> float:
        return self.runs[-1].last

    def add(self, reading: float) -> None:
        if not self.runs:
            self.runs.append(Span(0, reading))
        elif abs(reading - self.now) <= MAX_STEP:
            self.runs[-1] = Span(self.runs[-1].first, max(reading, self.now))
        else:
            self.runs.append(Span(reading, reading))

    def older_than(self, seconds: float) -> list[Span]:
        """The timestamps that are certainly this old. A fast clock leaves some in the future."""
        if seconds < DAY:
            # Without this, a period of 0 would pass at the first reading after a jump.
            return [*self.older_than(DAY), Span(self.runs[-1].first, self.now - seconds)]
        index, then = self.look_back(seconds)
        recent = [Span(then, self.runs[index].last), *self.runs[index + 1 :]]
        ahead = Span(
            max(each.last for each in recent) + MAX_STEP,
            max(each.last for each in self.runs) + MAX_STEP,
        )
        spans = [ahead] if ahead.first < ahead.last else []
        cutoff = min(then, self.now - seconds)
        # If the clock has recently read earlier than the cutoff, those timestamps are not old.
        if not (slow := [each for each in recent if each.first < cutoff]):
            return [Span(-math.inf, cutoff), *spans]
        spans.append(Span(-math.inf, min(each.first for each in slow) - MAX_STEP))
        # The earlier readings may be the correct ones, so trust the present clock over them only
        # after an hour's steady running. Some machines start each day with their date unset.
        if self.now - self.runs[-1].first >= HOUR:
            spans.append(Span(max(each.last for each in slow) + MAX_STEP, cutoff))
        return spans

    def look_back(self, seconds: float) -> tuple[int, float]:
        """What the clock read that long ago, and the index of the last run that had begun."""
        lowest, longest, doubted = self.now, 0.0, False
        recoveries = self._recoveries()
        for index, run in reversed(list(enumerate(self.runs))):
            # A gap counts only as far as no later reading went back into it.
            gap = 0 if index in recoveries else max(lowest - run.last, 0)
            counted, longest = sorted((gap, longest))
            if counted > MAX_PLAUSIBLE_GAP and not doubted:
                counted, doubted = 0, True
            if counted >= seconds:
                return index, lowest - seconds
            seconds -= counted
            if run.last - run.first >= seconds or not index:
                return index, run.last - seconds
            seconds -= run.last - run.first
            lowest = min(lowest, run.first)
        raise AssertionError("a history has at least one run")

    def _recoveries(self) -> set[int]:
        """The runs after which the clock only jumped back up to where it had been before."""
        seen: list[float] = []
        found = set()
        for index, (run, following) in enumerate(zip(self.runs, self.runs[1:], strict=False)):
            if bisect_right(seen, run.last) < bisect_right(seen, following.first + MAX_STEP):
                found.add(index)
            insort(seen, run.last)
        return found


def is_recorded(db: Connection) -> bool:
    """Whether the stored history is recent enough to need no write."""
    last = sql.select(clock_runs.c.last_reading).order_by(clock_runs.c.number.desc()).limit(1)
    return -MAX_STEP <= time.time() - (db.scalar(last) or -math.inf) <= RECORD_SECONDS


def read_history(db: Connection) -> ClockHistory:
    """With the present reading added."""
    stored = sql.select(clock_runs.c.first_reading, clock_runs.c.last_reading)
    history = ClockHistory([Span(*row) for row in db.execute(stored.order_by(clock_runs.c.number))])
    history.add(time.time())
    return history


def record(db: Connection, keep_seconds: float) -> None:
    """Store the present reading, and forget the runs that are older than `keep_seconds`."""
    history, number = read_history(db), clock_runs.c.number
    first, stored = db.execute(sql.select(sql.func.min(number), sql.func.count())).one()
    first, last = first or 0, (first or 0) + len(history.runs) - 1
    if 0 < stored < len(history.runs) and (step := history.runs[-2].last - history.now) > 0:
        log.warning("the clock has gone back by %.0f s since this site last read it", step)
    run = {"first_reading": history.runs[-1].first, "last_reading": history.now}
    db.execute(sql.delete(clock_runs).where(number == last))
    db.execute(sql.insert(clock_runs).values(number=last, **run))
    if old := history.look_back(keep_seconds)[0]:
        db.execute(sql.delete(clock_runs).where(number < first + old))
        db.execute(sql.update(clock_runs).where(number == first + old).values(first_reading=0))
