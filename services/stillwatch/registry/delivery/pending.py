"""One receiver's undelivered events: which worker may send them, and which goes next."""

import random
import time
import uuid
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.cluster.leases import Leases
from stillwatch.registry.delivery.destination import DeliveryError, Destination
from stillwatch.registry.delivery.events import event_of
from stillwatch.registry.tables.outbox import outbox, receivers
from stillwatch.v1.receivers_pb2 import Event

MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.5, 10.0
MIN_DEFERRAL_SECONDS, MAX_DEFERRAL_SECONDS = 60.0, 6 * 3600.0

_FIRST_DUE = sql.select(sql.func.min(outbox.c.aside_until)).where(
    outbox.c.receiver_id == receivers.c.receiver_id
)
_DUE = sql.select(receivers.c.receiver_id, receivers.c.busy_until, _FIRST_DUE.scalar_subquery())


class Delivery(NamedTuple):
    destination: Destination
    event: Event
    row: Any


def seconds_until_due(db: Connection) -> dict[str, float]:
    """For each receiver that has undelivered events, how soon a new worker may send one."""
    due = {name: max(busy, first) for name, busy, first in db.execute(_DUE) if first is not None}
    if not due:
        return {}
    leases = Leases(db, "receiver")
    held = {name: lease.expires for name, lease in leases.stored.items()}
    return {name: max(moment, held.get(name, 0)) - leases.now for name, moment in due.items()}


def destination_of(receiver: Any) -> Destination:
    return Destination(receiver.address, receiver.topic, receiver.acknowledged, receiver.secret)


class PendingEvents:
    """One worker's view of them. Each public method is a transaction under `Lock.DELIVERY`."""

    def __init__(self, receiver_id: str) -> None:
        self.receiver_id = receiver_id
        self._holder = uuid.uuid4().hex
        self._receiver = receivers.c.receiver_id == receiver_id
        self._events = outbox.c.receiver_id == receiver_id

    def make_due(self, db: Connection) -> None:
        """End the receiver's backoff, and put its deferred events back in order."""
        self._update_receiver(db, busy_until=0, failures=0)
        deferred = self._events & (outbox.c.aside_until > 0)
        db.execute(sql.update(outbox).where(deferred).values(aside_until=0))

    def claim(self, db: Connection) -> Delivery | None:
        """The first event that is due, with the lease, unless another worker has that."""
        leases = Leases(db, "receiver")
        return None if self.receiver_id in leases.live else self._next(db, leases)

    def record_attempt(
        self, db: Connection, attempt: Delivery, error: DeliveryError | None
    ) -> Delivery | None:
        """Store the outcome, and return the next event if this worker is to go on."""
        # SQLite may give the number of a row that was erased meanwhile to a new row.
        row = (outbox.c.number == attempt.row.number) & (outbox.c.event_id == attempt.row.event_id)
        leases = Leases(db, "receiver")
        if not error:
            db.execute(sql.delete(outbox).where(row))
        if not leases.is_held_by(self.receiver_id, self._holder):
            return None
        if not error:
            self._update_receiver(db, failures=0, last_success=time.time())
            return self._next(db, leases)
        self._update_receiver(db, last_failure=time.time(), last_error=str(error))
        rejections = attempt.row.rejections + 1
        if error.max_attempts:
            db.execute(sql.update(outbox).where(row).values(rejections=rejections))
        if 0 < error.max_attempts <= rejections:
            # Deferring an event by its own age doubles the wait each time.
            age = leases.now - attempt.row.created
            wait = min(max(age, MIN_DEFERRAL_SECONDS), MAX_DEFERRAL_SECONDS)
            db.execute(sql.update(outbox).where(row).values(aside_until=leases.now + wait))
            self._update_receiver(db, failures=0)
        else:
            failures = db.scalar(sql.select(receivers.c.failures).where(self._receiver)) or 0
            backoff = min(MIN_BACKOFF_SECONDS * 2 ** min(failures, 16), MAX_BACKOFF_SECONDS)
            until = leases.now + backoff * random.uniform(0.8, 1)
            self._update_receiver(db, failures=failures + 1, busy_until=until)
        return self._next(db, leases)

    def release(self, db: Connection) -> None:
        if (leases := Leases(db, "receiver")).is_held_by(self.receiver_id, self._holder):
            leases.release(self.receiver_id)

    def _next(self, db: Connection, leases: Leases) -> Delivery | None:
        """The lease is held only while an event is due, so that an idle site writes nothing."""
        ready = self._receiver & (receivers.c.busy_until <= leases.now)
        receiver = db.execute(sql.select(receivers).where(ready)).first()
        due = sql.select(outbox).where(self._events, outbox.c.aside_until <= leases.now)
        row = db.execute(due.order_by(outbox.c.aside_until, outbox.c.number).limit(1)).first()
        if not receiver or not row:
            leases.release(self.receiver_id)
            return None
        if (event := event_of(db, row, receiver)) is None:
            return self._next(db, leases)
        leases.grant(self.receiver_id, self._holder)
        return Delivery(destination_of(receiver), event, row)

    def _update_receiver(self, db: Connection, **values: object) -> None:
        db.execute(sql.update(receivers).where(self._receiver).values(values))
