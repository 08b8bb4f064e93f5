"""What a restore must not undo: erasures, revocations, the audit log and the retention periods."""

import math
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.tables.access import audit, keys
from stillwatch.registry.tables.retention import calibration_erasures, erasures, periods

TABLES = (erasures, calibration_erasures, keys, periods, audit)
ROWS_PER_BATCH = 500

HIGH_WATER_MARKS = {erasures: "enrolled", calibration_erasures: "erased", keys: "revoked"}
"""When two ledgers disagree on one of these times, the later wins. An unrevoked key has 0."""


def record_erasures(db: Connection, people: Sequence[Any]) -> None:
    """Note that these rows of `people` are being erased."""
    for person in people:
        _raise_mark(db, erasures, person.key, person.created)


def record_calibration_erasure(db: Connection, camera: str, until: float) -> None:
    """Note that a camera's faces up to this time are being erased, and the later ones kept."""
    _raise_mark(db, calibration_erasures, camera, until)


def merge(source: Connection, target: Connection) -> None:
    """Add what only the source knows. Nothing is taken away from the target."""
    for table in TABLES:
        (name,) = [audit.c.entry_id] if table is audit else table.primary_key
        # Each database numbers its own entries.
        columns = [each for each in table.columns if each is not audit.c.number]
        query = sql.select(*columns).order_by(*table.primary_key)
        for part in source.execute(query.execution_options(yield_per=ROWS_PER_BATCH)).partitions():
            _merge_rows(target, name, {row._mapping[name]: row._asdict() for row in part})


def continues(later: Connection, earlier: Connection) -> bool:
    """Whether `later` is the same site and no older: its audit log has the other's last entry."""
    last = earlier.scalar(sql.select(audit.c.entry_id).order_by(audit.c.number.desc()).limit(1))
    return bool(later.scalar(sql.select(sql.exists().where(audit.c.entry_id == last))))


def last_entry_time(db: Connection) -> float:
    """The time of the last entry written. With a wrong clock, that may not be the highest time."""
    return db.scalar(sql.select(audit.c.time).order_by(audit.c.number.desc()).limit(1)) or 0


def newest_first(ledgers: Sequence[Connection]) -> list[Connection]:
    return sorted(ledgers, key=lambda one: -sum(continues(one, other) for other in ledgers))


def erased_since(backup: Connection, target: Connection, table: sql.Table) -> dict[Any, float]:
    """The erasures that the target has and the backup lacks. Call it after merging the ledgers."""
    known = {tuple(row) for row in backup.execute(sql.select(table))}
    return dict({tuple(row) for row in target.execute(sql.select(table))} - known)


def erased_early(db: Connection, person: dict[str, Any]) -> bool:
    """Whether retention erased this row of `people` for an expiry date that has yet to come.

    Only a clock that was fast can have done that, and nobody asked for it.
    """
    about = (audit.c.person_id == person["person_id"]) & (audit.c.method == "ExpirePerson")
    expired = sql.exists().where(about, audit.c.time >= person["expires"])
    # Any further erasure of this id has raised the mark.
    once = sql.exists().where(
        erasures.c.key == person["key"], erasures.c.enrolled == person["created"]
    )
    return person["expires"] > time.time() and bool(db.scalar(sql.select(expired & once)))


def _raise_mark(db: Connection, table: sql.Table, name: Any, stamp: float) -> None:
    """Every erasure raises the mark, whatever the clock says, so a restore can tell it is new."""
    key, mark = table.columns
    before = db.scalar(sql.delete(table).where(key == name).returning(mark))
    if before is not None:
        stamp = max(stamp, math.nextafter(before, math.inf))
    db.execute(sql.insert(table).values({key: name, mark: stamp}))


def _merge_rows(db: Connection, name: sql.Column[Any], rows: dict[Any, dict[str, Any]]) -> None:
    table = name.table
    for known in db.execute(sql.select(table).where(name.in_(rows))).mappings().all():
        other = rows.pop(known[name])
        if (mark := HIGH_WATER_MARKS.get(table)) and other[mark] > known[mark]:
            db.execute(sql.update(table).where(name == known[name]).values({mark: other[mark]}))
    if rows:
        db.execute(sql.insert(table), list(rows.values()))
