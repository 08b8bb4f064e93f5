"""Erasing data whose retention period has passed. All ages come from `clock.ClockHistory`."""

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
from stillwatch.registry.people.erasure import erase
from stillwatch.registry.retention import clock
from stillwatch.registry.retention.clock import DAY, HOUR, ClockHistory, Span
from stillwatch.registry.retention.periods import DEFAULT_DAYS, read_periods, write_periods
from stillwatch.registry.storage.database import Database, Store
from stillwatch.registry.storage.scrubbing import scrub_forever
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ACTION_ERASED

SWEEP_SECONDS = 5.0
STARTUP_SECONDS = 3.0
"""A backlog that takes longer is left to the next sweep, so that a registry starts promptly."""

PEOPLE_PER_BATCH = 10
ROWS_PER_BATCH = 200

log = logging.getLogger(__name__)


class Rule(NamedTuple):
    """A table whose rows are erased some days after they were created."""

    what: str
    created: sql.Column[float]
    period: str
    """The setting that says how many days."""


RULES = (
    Rule("alerts", tables.alerts.alerts.c.created, "alert_days"),
    Rule("notifications", tables.outbox.outbox.c.created, "alert_days"),
    Rule("calibration_faces", tables.calibration.calibration_faces.c.added, "calibration_days"),
    Rule("audit_entries", tables.access.audit.c.time, "audit_days"),
)

EraseBatch = Callable[[Connection], bool]
"""Erases a few rows, so that other writers get a turn, and returns whether there may be more."""


class Retention(Store):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        # A command that is run without the server's variables must not fall back on the defaults.
        self._given = settings.model_dump(include=settings.model_fields_set & DEFAULT_DAYS.keys())

    async def sweep(self) -> None:
        """Sweep once as the registry starts. A one-off command does this too."""
        try:
            await self._sweep(time.monotonic() + STARTUP_SECONDS)
        except UnavailableError as error:
            # A site whose disk is full can still be opened.
            log.warning("what has expired could not be erased: %s", error)

    async def sweep_for_ever(self) -> None:
        await asyncio.gather(
            repeat(self._sweep, SWEEP_SECONDS), scrub_forever(self.database.engines)
        )

    async def _sweep(self, deadline: float = math.inf) -> None:
        if self._given:
            if self._given.items() - (await self.database.read(read_periods)).items():
                await self.database.write(partial(write_periods, given=self._given))
            self._given = {}
        if not await self.database.read(clock.is_recorded):
            await self.database.write(_record_clock)
        due = await self.database.read(_due)
        # Erase one batch of each kind in turn, so that a backlog of one kind delays no other.
        waiting = list(due.values())
        while waiting and time.monotonic() < deadline:
            waiting = [batch for batch in waiting if await self.database.write(batch)]
        # Audit entries need no scrub: they hold no face or name, and some are nearly always due.
        if due.keys() - {"audit_entries"}:
            await asyncio.to_thread(self.database.engines.scrub)


def _record_clock(db: Connection) -> None:
    # Keep runs for twice the longest period, so that each outlasts the rows stamped during it.
    clock.record(db, 2 * max(1, *read_periods(db).values()) * DAY)


def _due(db: Connection) -> dict[str, EraseBatch]:
    """What there is to erase. This takes no write lock, since usually nothing is due."""
    history = clock.read_history(db)
    due: dict[str, EraseBatch] = {"people": _expire_people} if _overdue_people(db, history) else {}
    overdue = (rule for rule in RULES if _overdue(db, history, rule))
    return due | {rule.what: partial(_expire, rule) for rule in overdue}


def _overdue_people(db: Connection, history: ClockHistory) -> list[int]:
    people, seconds = tables.people.people.c, read_periods(db)["erase_after_days"] * DAY
    spans = [Span(max(first, 1), last) for first, last in history.older_than(seconds)]
    keys = sql.select(people.key)
    expired = keys.where(people.expires <= history.now)
    if seconds >= DAY:
        # An expiry set under a slow clock may look long past once the clock is corrected.
        set_long_ago = sql.or_(*(people.updated.between(*each) for each in spans))
        expired = expired.where(set_long_ago | (people.updated > people.expires))
    queries = [
        *(expired.where(people.expires.between(*each)) for each in spans),
        *(keys.where(people.unlisted.between(*each)) for each in spans),
    ]
    return _first(db, queries, PEOPLE_PER_BATCH)


def _overdue(db: Connection, history: ClockHistory, rule: Rule) -> list[int]:
    seconds, number = read_periods(db)[rule.period] * DAY, rule.created.table.c.number
    rows = sql.select(number).order_by(rule.created)
    if rule.created.table is tables.access.audit:
        # A gateway stamps entries with its own clock, which the history knows nothing of. So an
        # entry also has to have been written before the oldest one that is within its period.
        young = rows.where(rule.created.between(history.now - seconds, history.now))
        if (oldest_kept := db.scalar(young.limit(1))) is not None:
            rows = rows.where(number < oldest_kept)
    spans = history.older_than(seconds)
    return _first(db, (rows.where(rule.created.between(*each)) for each in spans), ROWS_PER_BATCH)


def _first(db: Connection, queries: Iterable[sql.Select[Any]], count: int) -> list[int]:
    due = (row for query in queries for row in db.scalars(query.limit(count)).all())
    return list(dict.fromkeys(due))[:count]


def _expire_people(db: Connection) -> bool:
    keys = _overdue_people(db, clock.read_history(db))
    for person_id in erase(db, keys):
        # Nobody asked for this erasure, so no gateway has logged it.
        audit.record(db, ACTION_ERASED, "ExpirePerson", person_id)
    return len(keys) == PEOPLE_PER_BATCH


def _expire(rule: Rule, db: Connection) -> bool:
    table = rule.created.table
    if numbers := _overdue(db, clock.read_history(db), rule):
        if table is tables.alerts.alerts:
            forget_faces(db, numbers)
        db.execute(sql.delete(table).where(table.c.number.in_(numbers)))
        period = f"{rule.period}={read_periods(db)[rule.period]:g}"
        if table is not tables.access.audit:
            details = f"{rule.what}={len(numbers)} {period}"
            audit.record(db, ACTION_ERASED, "Expire", details=details)
        elif not _logged_lately(db, "ExpireAudit"):
            # Log this at most hourly. An entry for every batch would keep the log from shrinking.
            audit.record(db, ACTION_ERASED, "ExpireAudit", details=period)
    return len(numbers) == ROWS_PER_BATCH


def _logged_lately(db: Connection, method: str) -> bool:
    entries, now = tables.access.audit.c, time.time()
    lately = sql.exists().where(entries.time.between(now - HOUR, now), entries.method == method)
    return bool(db.scalar(sql.select(lately)))
