"""How many days each kind of data is kept. The site stores this, so every process agrees."""

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.access import audit
from stillwatch.registry.tables.retention import periods
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ACTION_CHANGED

DEFAULT_DAYS = {
    name: Settings.model_fields[name].default
    for name in ("erase_after_days", "alert_days", "calibration_days", "audit_days")
}


def read_periods(db: Connection) -> dict[str, float]:
    return DEFAULT_DAYS | {row.name: row.days for row in db.execute(sql.select(periods))}


def write_periods(db: Connection, given: dict[str, float]) -> None:
    before = read_periods(db)
    for name, days in given.items():
        if days != before[name]:
            db.execute(sql.delete(periods).where(periods.c.name == name))
            db.execute(sql.insert(periods).values(name=name, days=days))
            details = f"{name}={days:g} was={before[name]:g}"
            audit.record(db, ACTION_CHANGED, "SetRetention", details=details)
