"""What a restore must not undo: erasures, revocations, the audit log and the retention periods."""

from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.tables.access import audit, keys
from stillwatch.registry.tables.retention import calibration_erasures, erasures, periods

TABLES = (erasures, calibration_erasures, keys, periods, audit)
ROWS_AT_ONCE = 500

ONLY_RISING = {erasures: "enrolled", calibration_erasures: "erased", keys: "revoked"}
"""Of two accounts of one row, that with the later time holds. A key in force has 0."""


def merge(source: Connection, target: Connection) -> None:
    """Add what only the source knows. Nothing is taken away from the target."""
    for table in TABLES:
        (name,) = [audit.c.entry_id] if table is audit else table.primary_key
        # Each database numbers its own entries.
        columns = [each for each in table.columns if each is not audit.c.number]
        query = sql.select(*columns).order_by(*table.primary_key)
        for part in source.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions():
            _merge_rows(target, name, {row._mapping[name]: row._asdict() for row in part})


def follows(later: Connection, earlier: Connection) -> bool:
    """Whether it is the same site, no older: its log then has the other's last entry."""
    last = earlier.scalar(sql.select(audit.c.entry_id).order_by(audit.c.number.desc()).limit(1))
    return bool(later.scalar(sql.select(sql.exists().where(audit.c.entry_id == last))))


def last_heard(db: Connection) -> float:
    return db.scalar(sql.select(sql.func.max(audit.c.time))) or 0


def _merge_rows(db: Connection, name: sql.Column[Any], rows: dict[Any, dict[str, Any]]) -> None:
    table = name.table
    for known in db.execute(sql.select(table).where(name.in_(rows))).mappings().all():
        other = rows.pop(known[name])
        if (time := ONLY_RISING.get(table)) and other[time] > known[time]:
            db.execute(sql.update(table).where(name == known[name]).values({time: other[time]}))
    if rows:
        db.execute(sql.insert(table), list(rows.values()))
