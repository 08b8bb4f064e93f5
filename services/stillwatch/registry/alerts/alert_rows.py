"""Reading alerts from the database as API messages."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import NotFoundError
from stillwatch.messages.timestamps import timestamp
from stillwatch.messages.wire import set_stranger_rate
from stillwatch.registry.access.key_scope import within_key_scope
from stillwatch.registry.tables.alerts import alerts, close_matches
from stillwatch.registry.tables.people import people
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.v1.types_pb2 import Box
from stillwatch.validation.identifiers import clean_id

ALERT = sql.select(alerts, people.c.person_id, people.c.name).join(people)


def find_alerts(db: Connection, alert_ids: Collection[str]) -> dict[int, api.Alert]:
    """The alerts by number, oldest first. Each must exist and be within the caller's scope."""
    wanted = {clean_id(each, "alert id") for each in alert_ids}
    query = ALERT.where(alerts.c.alert_id.in_(wanted), within_key_scope(alerts.c.key))
    found = dict(sorted(read_alerts(db, query).items()))
    if missing := wanted - {alert.alert_id for alert in found.values()}:
        raise NotFoundError(f"there is no alert {min(missing)!r}")
    return found


def numbered_alerts(db: Connection, numbers: Collection[int]) -> dict[int, api.Alert]:
    """The alerts with these numbers that still exist, in the order given."""
    found = read_alerts(db, ALERT.where(alerts.c.number.in_(numbers)))
    return {number: found[number] for number in numbers if number in found}


def read_alerts(db: Connection, query: sql.Select[*tuple[Any, ...]]) -> dict[int, api.Alert]:
    """Run a query that is built on ALERT, and return its alerts by number."""
    rows = {row.number: row for row in db.execute(query)}
    found = {}
    for number, row in rows.items():
        found[number] = api.Alert(
            alert_id=row.alert_id,
            person_id=row.person_id,
            name=row.name,
            score=row.score,
            camera=row.camera,
            source=row.source,
            frame=row.frame,
            seconds=row.seconds,
            box=Box(x=row.x, y=row.y, width=row.width, height=row.height),
            create_time=timestamp(row.created),
            seen_time=timestamp(row.seen) if row.seen else None,
            review=_review_of(row),
            sighting_id=row.sighting_id,
        )
        set_stranger_rate(found[number], row.stranger_rate, row.lowest_measured_rate)
    close = close_matches.c
    others = sql.select(close_matches, people.c.person_id, people.c.name).join(people)
    others = others.where(close.number.in_(found), within_key_scope(close.key))
    for row in db.execute(others.order_by(close.score.desc())):
        matches = found[row.number].close_matches
        match = matches.add(person_id=row.person_id, name=row.name, score=row.score)
        set_stranger_rate(match, row.stranger_rate, rows[row.number].lowest_measured_rate)
    return found


def _review_of(row: Any) -> api.Review | None:
    if not row.decision:
        return None
    return api.Review(
        decision=row.decision, note=row.note, reviewer=row.reviewer, time=timestamp(row.reviewed)
    )
