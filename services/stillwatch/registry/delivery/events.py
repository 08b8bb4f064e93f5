"""The rows of the outbox, as the JSON that receivers get."""

import json
import time
from contextvars import copy_context
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import caller
from stillwatch.messages.proto_json import fields_of
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.alerts.alert_rows import ALERT, read_alerts
from stillwatch.registry.delivery import outbox
from stillwatch.registry.tables.alerts import alert_pictures, alerts
from stillwatch.v1.access_pb2 import Caller
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.receivers_pb2 import Event


def event_of(db: Connection, row: Any, receiver: Any) -> Event | None:
    """None if the alert, and with it the outbox row, has been erased since the row was read."""
    event = Event(id=row.event_id, type=row.event_type, timestamp=timestamp(row.created))
    if row.event_type == outbox.ERASURE:
        event.data.person_id = row.erased_id
        return event
    if not (found := copy_context().run(_alert_as_seen_by, db, row.alert_id, receiver)):
        return None
    number, alert = found.popitem()
    alert.ClearField("review")
    if row.review:
        alert.review.ParseFromString(row.review)
    event.data.person_id = alert.person_id
    event.data.alert.CopyFrom(alert)
    if receiver.include_pictures and row.event_type == outbox.ALERT:
        picture = sql.select(alert_pictures.c.picture).where(alert_pictures.c.number == number)
        if (jpeg := db.scalar(picture)) is None:
            return None
        event.data.picture = jpeg
    return event


def trial_event() -> Event:
    now = timestamp(time.time())
    return Event(id=outbox.new_event_id(), type="receiver.tested", timestamp=now, data=Event.Data())


def as_json(event: Event) -> bytes:
    return json.dumps(fields_of(event), separators=(",", ":")).encode()


def _alert_as_seen_by(db: Connection, alert_id: str, receiver: Any) -> dict[int, Alert]:
    """A receiver of certain lists sees only the close matches that a key for those lists would."""
    caller.set(Caller(watchlists=receiver.watchlists.splitlines()))
    return read_alerts(db, ALERT.where(alerts.c.alert_id == alert_id))
