"""One receiver's backlog in the database: whose turn it is to send, and what goes next."""

import random
import time
import uuid
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.delivery.destination import TIMEOUT_SECONDS, DeliveryError, Destination
from stillwatch.registry.delivery.events import event_of
from stillwatch.registry.tables.outbox import outbox, receivers
from stillwatch.v1.receivers_pb2 import Event

LEASE_SECONDS = TIMEOUT_SECONDS + 5
"""Renewed with each event, and given up when none is left, so that an idle site writes nothing."""

MIN_REST_SECONDS, MAX_REST_SECONDS = 0.5, 10.0
MIN_ASIDE_SECONDS, MAX_ASIDE_SECONDS = 60.0, 6 * 3600.0

_FIRST_DUE = sql.select(sql.func.min(outbox.c.aside_until)).where(
    outbox.c.receiver_id == receivers.c.receiver_id
)
_TURNS = sql.select(receivers.c.receiver_id, receivers.c.busy_until, _FIRST_DUE.scalar_subquery())


@dataclass(frozen=True)
class Delivery:
    destination: Destination
    event: Event
    row: Any


def due_times(db: Connection) -> dict[str, float]:
    """When each receiver that has a backlog is next to be sent to."""
    return {name: max(busy, due) for name, busy, due in db.execute(_TURNS) if due is not None}


def destination_of(receiver: Any) -> Destination:
    return Destination(receiver.address, receiver.topic, receiver.acknowledged, receiver.secret)


class PendingEvents:
    """As one sender sees it. Each method is a writing transaction."""

    def __init__(self, receiver_id: str) -> None:
        self.receiver_id = receiver_id
        self._holder = uuid.uuid4().hex
        self._receiver = receivers.c.receiver_id == receiver_id
        self._events = outbox.c.receiver_id == receiver_id

    def hurry(self, db: Connection) -> None:
        """End every wait, and put the rejected events back in line."""
        resting = self._receiver & (receivers.c.holder == "")
        db.execute(sql.update(receivers).where(resting).values(busy_until=0, failures=0))
        aside = self._events & (outbox.c.aside_until > 0)
        db.execute(sql.update(outbox).where(aside).values(aside_until=0))

    def claim(self, db: Connection) -> Delivery | None:
        """The first event, and the lease with it, unless the receiver is busy."""
        free = self._receiver & (receivers.c.busy_until <= time.time())
        db.execute(sql.update(receivers).where(free).values(holder=self._holder))
        return self._next(db)

    def delivered(self, db: Connection, delivery: Delivery) -> Delivery | None:
        db.execute(sql.delete(outbox).where(self._row(delivery)))
        self._note(db, failures=0, last_success=time.time())
        return self._next(db)

    def failed(self, db: Connection, delivery: Delivery, error: DeliveryError) -> Delivery | None:
        """Rest the receiver, or else put the event aside and go on with the next."""
        now, row = time.time(), delivery.row
        self._note(db, last_failure=now, last_error=str(error))
        if error.tries:
            update = sql.update(outbox).where(self._row(delivery))
            db.execute(update.values(rejections=row.rejections + 1))
            if row.rejections + 1 >= error.tries:
                # Waiting for as long as it is old doubles the wait each time.
                wait = min(max(now - row.created, MIN_ASIDE_SECONDS), MAX_ASIDE_SECONDS)
                db.execute(update.values(aside_until=now + wait))
                self._note(db, failures=0)
                return self._next(db)
        failures = db.scalar(sql.select(receivers.c.failures).where(self._receiver)) or 0
        rest = min(MIN_REST_SECONDS * 2 ** min(failures, 16), MAX_REST_SECONDS)
        until = now + rest * random.uniform(0.8, 1)
        self._note(db, failures=failures + 1, holder="", busy_until=until)
        return None

    def release(self, db: Connection) -> None:
        self._note(db, holder="", busy_until=0)

    def _next(self, db: Connection) -> Delivery | None:
        receiver = db.execute(sql.select(receivers).where(self._held())).first()
        if receiver is None:
            return None
        due = sql.select(outbox).where(self._events, outbox.c.aside_until <= time.time())
        row = db.execute(due.order_by(outbox.c.aside_until, outbox.c.number).limit(1)).first()
        if row is None:
            self.release(db)
            return None
        self._note(db, busy_until=time.time() + LEASE_SECONDS)
        return Delivery(destination_of(receiver), event_of(db, row, receiver), row)

    def _note(self, db: Connection, **values: object) -> None:
        db.execute(sql.update(receivers).where(self._held()).values(values))

    def _held(self) -> sql.ColumnElement[bool]:
        return self._receiver & (receivers.c.holder == self._holder)

    def _row(self, delivery: Delivery) -> sql.ColumnElement[bool]:
        # SQLite gives the number of a row that was erased in flight to the next one.
        row = delivery.row
        return sql.and_(outbox.c.number == row.number, outbox.c.event_id == row.event_id)
