"""Erasing what has been kept for its period. All ages come from `clock.History`."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.tasks import repeat
from stillwatch.errors import UnavailableError
from stillwatch.registry import tables
from stillwatch.registry.access import audit
from stillwatch.registry.alerts.confirmed import forget_faces
from stillwatch.registry.people.erasure import expire
from stillwatch.registry.retention import clock
from stillwatch.registry.retention.clock import DAY, HOUR, History, Span
from stillwatch.registry.retention.periods import DEFAULT_DAYS, read_periods, write_periods
from stillwatch.registry.storage.database import Database, Store
from stillwatch.registry.storage.scrubbing import scrub_for_ever
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ACTION_ERASED

SWEEP_SECONDS = 5.0
OPENING_SECONDS = 3.0
"""A backlog that takes longer is left to the next sweep, so that a registry starts promptly."""

PEOPLE_AT_ONCE = 10
ROWS_AT_ONCE = 200

log = logging.getLogger(__name__)


class Kept(NamedTuple):
    """Rows that go some days after they were made."""

    what: str
    made: sql.Column[float]
    period: str
    """The setting that says how many days."""


KEPT = (
    Kept("alerts", tables.alerts.alerts.c.created, "alert_days"),
    Kept("notifications", tables.outbox.outbox.c.created, "alert_days"),
    Kept("calibration_faces", tables.calibration.calibration_faces.c.added, "calibration_days"),
    Kept("audit_entries", tables.access.audit.c.time, "audit_days"),
)

Batch = Callable[[Connection], bool]
"""Erases a few, so that other writers get their turn, and says whether there may be more."""


class Retention(Store):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        # A command that is run without the server's variables must not fall back on the defaults.
        self._given = settings.model_dump(include=settings.model_fields_set & DEFAULT_DAYS.keys())

    async def sweep(self) -> None:
        """As the registry opens, a one-off command's too."""
        try:
            await self._sweep(time.monotonic() + OPENING_SECONDS)
        except UnavailableError as error:
            # A site whose disk is full can still be opened.
            log.warning("what has expired could not be erased: %s", error)

    async def sweep_for_ever(self) -> None:
        await asyncio.gather(
            repeat(self._sweep, SWEEP_SECONDS), scrub_for_ever(self.database.engines)
        )

    async def _sweep(self, deadline: float = math.inf) -> None:
        if self._given:
            if self._given.items() - (await self.database.read(read_periods)).items():
                await self.database.write(partial(write_periods, given=self._given))
            self._given = {}
        if not await self.database.read(clock.is_recorded):
            await self.database.write(_record_clock)
        due = await self.database.read(_due)
        # In turns, so that a backlog of one kind holds up no other.
        waiting = list(due.values())
        while waiting and time.monotonic() < deadline:
            waiting = [batch for batch in waiting if await self.database.write(batch)]
        # On a busy site some audit entry is always due, and those hold neither face nor name.
        if due.keys() - {"audit_entries"}:
            await asyncio.to_thread(self.database.engines.scrub)


def _record_clock(db: Connection) -> None:
    # Twice the longest period, so that a run is still known when its stamps fall due.
    clock.record(db, 2 * max(1, *read_periods(db).values()) * DAY)


def _due(db: Connection) -> dict[str, Batch]:
    """It only reads, since nearly always nothing is due."""
    history = clock.read_history(db)
    found: dict[str, Batch] = {"people": _expire_people} if _overdue_people(db, history) else {}
    return found | {
        kept.what: partial(_expire, kept) for kept in KEPT if _overdue(db, history, kept)
    }


def _overdue_people(db: Connection, history: History) -> list[int]:
    people, seconds = tables.people.people.c, read_periods(db)["erase_after_days"] * DAY
    spans = [Span(max(first, 1), last) for first, last in history.older_than(seconds)]
    keys = sql.select(people.key)
    expired = keys.where(people.expires <= history.now)
    if seconds >= DAY:
        # A date that was set under a slow clock may be long past as soon as it is put right.
        set_long_ago = sql.or_(*(people.updated.between(*each) for each in spans))
        expired = expired.where(set_long_ago | (people.updated > people.expires))
    queries = [
        *(expired.where(people.expires.between(*each)) for each in spans),
        *(keys.where(people.unlisted.between(*each)) for each in spans),
    ]
    return _first(db, queries, PEOPLE_AT_ONCE)


def _overdue(db: Connection, history: History, kept: Kept) -> list[int]:
    seconds, number = read_periods(db)[kept.period] * DAY, kept.made.table.c.number
    rows = sql.select(number).order_by(kept.made)
    if kept.made.table is tables.access.audit:
        # A gateway stamps entries with its own clock, which the history knows nothing of. So an
        # entry also has to have been written before the oldest one that is within its period.
        young = rows.where(kept.made.between(history.now - seconds, history.now))
        if (oldest_kept := db.scalar(young.limit(1))) is not None:
            rows = rows.where(number < oldest_kept)
    spans = history.older_than(seconds)
    return _first(db, (rows.where(kept.made.between(*each)) for each in spans), ROWS_AT_ONCE)


def _first(db: Connection, queries: Iterable[sql.Select[Any]], count: int) -> list[int]:
    found = (row for query in queries for row in db.scalars(query.limit(count)).all())
    return list(dict.fromkeys(found))[:count]


def _expire_people(db: Connection) -> bool:
    keys = _overdue_people(db, clock.read_history(db))
    expire(db, keys)
    return len(keys) == PEOPLE_AT_ONCE


def _expire(kept: Kept, db: Connection) -> bool:
    table = kept.made.table
    if numbers := _overdue(db, clock.read_history(db), kept):
        if table is tables.alerts.alerts:
            forget_faces(db, numbers)
        db.execute(sql.delete(table).where(table.c.number.in_(numbers)))
        period = f"{kept.period}={read_periods(db)[kept.period]:g}"
        if table is not tables.access.audit:
            audit.record(
                db, ACTION_ERASED, "Expire", details=f"{kept.what}={len(numbers)} {period}"
            )
        elif not _logged_lately(db, "ExpireAudit"):
            # An entry for each that expires would keep the log from ever getting shorter.
            audit.record(db, ACTION_ERASED, "ExpireAudit", details=period)
    return len(numbers) == ROWS_AT_ONCE


def _logged_lately(db: Connection, method: str) -> bool:
    entries, now = tables.access.audit.c, time.time()
    lately = sql.exists().where(entries.time.between(now - HOUR, now), entries.method == method)
    return bool(db.scalar(sql.select(lately)))
