"""Receivers, as admins manage them."""

import asyncio
import base64
import secrets
import time
from contextlib import suppress
from typing import Any

import sqlalchemy as sql
from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import Connection

from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, TooLargeError
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.cluster.leases import Leases
from stillwatch.registry.delivery.destination import SECRET_PREFIX, checked_destination
from stillwatch.registry.delivery.events import trial_event
from stillwatch.registry.delivery.metrics import RECEIVERS
from stillwatch.registry.delivery.outbox import EVENT_TYPES
from stillwatch.registry.delivery.pending import PendingEvents, destination_of
from stillwatch.registry.delivery.worker import send_once, send_pending
from stillwatch.registry.people.people import known_watchlists
from stillwatch.registry.storage.database import Store, locking, reading
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.outbox import outbox, receivers
from stillwatch.v1 import receivers_pb2 as api
from stillwatch.validation.identifiers import clean_id

MAX_RECEIVERS = 100
"""Each receiver adds a row to every alert's commit. For more consumers, use a broker."""

FLUSH_SECONDS = 60.0

_BACKLOGS = (
    sql.select(
        outbox.c.receiver_id,
        sql.func.count().label("backlog"),
        sql.func.count().filter(outbox.c.aside_until > 0).label("rejected"),
        sql.func.min(outbox.c.created).label("oldest"),
    )
    .group_by(outbox.c.receiver_id)
    .subquery()
)
_RECEIVER = sql.select(receivers, *_BACKLOGS.c["backlog", "rejected", "oldest"]).outerjoin(
    _BACKLOGS, _BACKLOGS.c.receiver_id == receivers.c.receiver_id
)


class Receivers(Store):
    @locking(Lock.SITE, Lock.DELIVERY)
    def AddReceiver(
        self, db: Connection, request: api.AddReceiverRequest
    ) -> api.AddReceiverResponse:
        name = clean_id(request.receiver_id, "receiver")
        destination = checked_destination(request.address, request.topic, request.acknowledged)
        if unknown := set(request.event_types) - set(EVENT_TYPES):
            raise InvalidInputError(
                f"there is no event {min(unknown)!r}; choose from {', '.join(EVENT_TYPES)}"
            )
        known = dict(db.execute(sql.select(receivers.c.receiver_id, receivers.c.secret)).all())
        if name in known and not request.replace:
            raise AlreadyExistsError(f"there is a receiver {name!r} already")
        if name not in known and len(known) >= MAX_RECEIVERS:
            raise TooLargeError(f"a site has at most {MAX_RECEIVERS} receivers")
        secret = _new_secret() if destination.protocol == "webhook" and not known.get(name) else ""
        values = {
            "address": destination.address,
            "topic": destination.topic,
            "acknowledged": destination.acknowledged,
            "secret": secret or known.get(name, ""),
            "include_pictures": request.include_pictures,
            "watchlists": "\n".join(sorted(set(known_watchlists(db, request.watchlists)))),
            "event_types": "\n".join(sorted(set(request.event_types))),
        }
        if name in known:
            change = sql.update(receivers).where(receivers.c.receiver_id == name)
            db.execute(change.values(values))
            PendingEvents(name).make_due(db)
            # A worker that is sending to the old address loses its lease.
            Leases(db, "receiver").release(name)
        else:
            db.execute(
                sql.insert(receivers).values(receiver_id=name, created=time.time(), **values)
            )
        return api.AddReceiverResponse(receiver=_receiver_of(_find(db, name)), secret=secret)

    @reading
    def ListReceivers(
        self, db: Connection, request: api.ListReceiversRequest
    ) -> api.ListReceiversResponse:
        rows = db.execute(_RECEIVER.order_by(receivers.c.receiver_id))
        return api.ListReceiversResponse(receivers=map(_receiver_of, rows))

    async def TestReceiver(self, request: api.TestReceiverRequest) -> api.TestReceiverResponse:
        row = await self._find(request.receiver_id)
        error = await send_once(destination_of(row), trial_event())
        return api.TestReceiverResponse(error=str(error or ""))

    async def FlushReceiver(self, request: api.FlushReceiverRequest) -> api.FlushReceiverResponse:
        pending = PendingEvents((await self._find(request.receiver_id)).receiver_id)
        await self.database.write(pending.make_due, Lock.DELIVERY)
        with suppress(TimeoutError):
            await asyncio.wait_for(send_pending(self.database, pending), FLUSH_SECONDS)
        return api.FlushReceiverResponse(
            receiver=_receiver_of(await self._find(pending.receiver_id))
        )

    @locking(Lock.SITE, Lock.DELIVERY)
    def RemoveReceiver(
        self, db: Connection, request: api.RemoveReceiverRequest
    ) -> api.RemoveReceiverResponse:
        name = _find(db, request.receiver_id).receiver_id
        db.execute(sql.delete(receivers).where(receivers.c.receiver_id == name))
        Leases(db, "receiver").release(name)
        return api.RemoveReceiverResponse()

    async def _find(self, name: str) -> Any:
        return await self.database.read(lambda db: _find(db, name))

    async def update_metrics(self) -> None:
        RECEIVERS.receivers = (await self.ListReceivers(api.ListReceiversRequest())).receivers


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _find(db: Connection, name: str) -> Any:
    row = db.execute(_RECEIVER.where(receivers.c.receiver_id == clean_id(name, "receiver"))).first()
    if row is None:
        raise NotFoundError(f"there is no receiver {name!r}")
    return row


def _receiver_of(row: Any) -> api.Receiver:
    def time_of(seconds: float | None) -> Timestamp | None:
        return timestamp(seconds) if seconds else None

    return api.Receiver(
        receiver_id=row.receiver_id,
        address=destination_of(row).shown,
        topic=row.topic,
        acknowledged=row.acknowledged,
        watchlists=row.watchlists.splitlines(),
        event_types=row.event_types.splitlines(),
        include_pictures=row.include_pictures,
        create_time=timestamp(row.created),
        backlog=row.backlog,
        rejected=row.rejected,
        oldest_event_time=time_of(row.oldest),
        last_success_time=time_of(row.last_success),
        last_error=row.last_error,
        last_error_time=time_of(row.last_failure),
    )
