"""Sending one receiver its events, one at a time."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack, aclosing, suppress
from functools import partial
from threading import Thread
from typing import Any

from stillwatch.errors import StillwatchError
from stillwatch.registry.delivery.destination import (
    TIMEOUT_SECONDS,
    DeliveryError,
    Destination,
    Send,
)
from stillwatch.registry.delivery.events import as_json
from stillwatch.registry.delivery.metrics import ATTEMPTS
from stillwatch.registry.delivery.pending import PendingEvents
from stillwatch.registry.storage.database import Database
from stillwatch.registry.storage.locks import Lock
from stillwatch.v1.receivers_pb2 import Event

CLOSE_SECONDS = 1.0

log = logging.getLogger(__name__)


class ReceiverConnection:
    """A connection that is made for the first event, and kept for as long as events go through."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._connect = destination.connector()
        self._stack = AsyncExitStack()
        self._send: Send | None = None

    async def send(self, event: Event) -> DeliveryError | None:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                if self._send is None:
                    connection = self._connect(self._destination)
                    self._send = await self._stack.enter_async_context(connection)
                await self._send(event.id, as_json(event))
        # Three libraries, and the network under them, have too many ways to fail to list.
        except Exception as error:
            attempts = error.max_attempts if isinstance(error, DeliveryError) else 0
            return DeliveryError(self._destination.explain(error), attempts)
        return None

    async def aclose(self) -> None:
        self._send = None
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), CLOSE_SECONDS)


async def send_once(destination: Destination, event: Event) -> DeliveryError | None:
    async def send() -> DeliveryError | None:
        async with aclosing(ReceiverConnection(destination)) as connection:
            return await connection.send(event)

    return await _in_own_thread(send)


async def send_pending(database: Database, pending: PendingEvents) -> None:
    """Send until nothing is due, the receiver fails, or another worker has its lease."""
    try:
        await _in_own_thread(partial(_send_pending, database, pending))
    except asyncio.CancelledError:
        # Give up the lease, so that after a restart nobody has to wait for it to expire.
        with suppress(StillwatchError, TimeoutError):
            await asyncio.wait_for(database.write(pending.release, Lock.DELIVERY), CLOSE_SECONDS)
        raise


async def _send_pending(database: Database, pending: PendingEvents) -> None:
    delivery, name = await database.write(pending.claim, Lock.DELIVERY), pending.receiver_id
    while delivery:
        async with aclosing(ReceiverConnection(destination := delivery.destination)) as connection:
            # A restore can change the receiver's address, which takes a new connection.
            while delivery and delivery.destination == destination:
                error = await connection.send(delivery.event)
                ATTEMPTS.labels(name, "failed" if error else "delivered").inc()
                if error:
                    log.warning("a delivery failed", extra={"receiver": name, "cause": str(error)})
                record = partial(pending.record_attempt, attempt=delivery, error=error)
                delivery = await database.write(record, Lock.DELIVERY)


async def _in_own_thread[T](work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run `work` on a new thread, with an event loop of its own.

    Loading a library, looking up a name and connecting to MQTT all block. On the services' loop or
    in its few threads, a dead receiver would hold up the others, and the work on faces.
    """
    outcome: Future[T] = Future()
    stop: Future[None] = Future()

    async def run() -> None:
        task = asyncio.create_task(work())
        stopped = asyncio.wrap_future(stop)
        stopped.add_done_callback(lambda _: task.cancel())
        try:
            outcome.set_result(await task)
        except asyncio.CancelledError:
            outcome.cancel()
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=lambda: asyncio.run(run()), name="delivery", daemon=True).start()
    ended = asyncio.wrap_future(outcome)
    try:
        return await asyncio.shield(ended)
    except asyncio.CancelledError:
        stop.set_result(None)
        await asyncio.wait([ended], timeout=2 * CLOSE_SECONDS)
        raise
