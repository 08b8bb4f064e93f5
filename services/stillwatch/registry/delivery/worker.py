"""Sending one receiver its events, one at a time."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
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
from stillwatch.v1.receivers_pb2 import Event

HANG_UP_SECONDS = 1.0


log = logging.getLogger(__name__)


class Line:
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
            tries = error.tries if isinstance(error, DeliveryError) else 0
            return DeliveryError(self._destination.explain(error), tries)
        return None

    async def hang_up(self) -> None:
        self._send = None
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), HANG_UP_SECONDS)


async def send_once(destination: Destination, event: Event) -> DeliveryError | None:
    async def send() -> DeliveryError | None:
        line = Line(destination)
        try:
            return await line.send(event)
        finally:
            await line.hang_up()

    return await _apart(send)


async def send_backlog(database: Database, backlog: PendingEvents) -> None:
    """Until nothing is due, the receiver fails, or it turns out to be another sender's turn."""
    try:
        await _apart(partial(_send_backlog, database, backlog))
    except asyncio.CancelledError:
        # So that a restart need not wait for the lease to run out.
        with suppress(StillwatchError, TimeoutError):
            await asyncio.wait_for(database.write(backlog.release), HANG_UP_SECONDS)
        raise


async def _send_backlog(database: Database, backlog: PendingEvents) -> None:
    delivery = await database.write(backlog.claim)
    if delivery is None:
        return
    line, name = Line(delivery.destination), backlog.receiver_id
    try:
        while delivery:
            error = await line.send(delivery.event)
            ATTEMPTS.labels(name, "failed" if error else "delivered").inc()
            if error:
                log.warning("a delivery failed", extra={"receiver": name, "cause": str(error)})
                settle = partial(backlog.failed, delivery=delivery, error=error)
            else:
                settle = partial(backlog.delivered, delivery=delivery)
            delivery = await database.write(settle)
    finally:
        await line.hang_up()


async def _apart[T](work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """On a thread and an event loop of its own.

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
        await asyncio.wait([ended], timeout=2 * HANG_UP_SECONDS)
        raise
