"""Putting events in the outbox, inside the transaction that makes them true."""

import time
import uuid
from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.tables.outbox import disclosures, outbox, receivers
from stillwatch.registry.tables.people import memberships
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.validation.identifiers import person_key

ALERT, REVIEW, ERASURE = EVENT_TYPES = ("alert.created", "alert.reviewed", "person.erased")

_SUBSCRIPTIONS = sql.select(
    receivers.c.receiver_id, receivers.c.event_types, receivers.c.watchlists
)


def announce_alerts(db: Connection, alerts: Sequence[Alert]) -> None:
    _announce(db, ALERT, [(each.person_id, {"alert_id": each.alert_id}) for each in alerts])


def announce_review(db: Connection, alert: Alert) -> None:
    """An alert with no review is one whose review has been undone."""
    review = alert.review.SerializeToString()
    _announce(db, REVIEW, [(alert.person_id, {"alert_id": alert.alert_id, "review": review})])


def announce_erasure(db: Connection, person_id: str) -> None:
    """Call this before deleting the person, because their lists decide which receivers are told."""
    _announce(db, ERASURE, [(person_id, {"erased_id": person_id})])


def new_event_id() -> str:
    return f"evt_{uuid.uuid4().hex}"


def _announce(db: Connection, event_type: str, events: list[tuple[str, dict[str, object]]]) -> None:
    """Each event is given as its person's id and its own columns of the outbox."""
    wanting = {
        name: set(lists.splitlines())
        for name, types, lists in db.execute(_SUBSCRIPTIONS)
        if not types or event_type in types.splitlines()
    }
    unlimited, rows = [name for name, lists in wanting.items() if not lists], []
    for person_id, content in events:
        audience = unlimited
        if len(unlimited) < len(wanting):
            audience = unlimited + _limited_audience(db, event_type, person_key(person_id), wanting)
        event = {"event_id": new_event_id(), "event_type": event_type, "created": time.time()}
        rows += [{"receiver_id": name, **event, **content} for name in audience]
    if rows:
        db.execute(sql.insert(outbox), rows)


def _limited_audience(
    db: Connection, event_type: str, key: int, wanting: dict[str, set[str]]
) -> list[str]:
    """Which of the receivers that are limited to certain lists get this event about the person."""
    own = set(db.scalars(sql.select(memberships.c.watchlist_id).where(memberships.c.key == key)))
    told = set(db.scalars(sql.select(disclosures.c.receiver_id).where(disclosures.c.key == key)))
    listed = [name for name, lists in wanting.items() if lists & own]
    if event_type == ERASURE:
        return [name for name, lists in wanting.items() if lists and name in {*listed, *told}]
    if new := [{"key": key, "receiver_id": name} for name in listed if name not in told]:
        db.execute(sql.insert(disclosures), new)
    return listed
