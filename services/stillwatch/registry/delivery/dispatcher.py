"""Starting a courier for each receiver as soon as something is due to it."""

import asyncio
import time
from contextlib import suppress

from stillwatch.bus.tasks import Tasks, repeat
from stillwatch.registry.delivery import outbox
from stillwatch.registry.delivery.pending import PendingEvents, due_times
from stillwatch.registry.delivery.worker import send_backlog
from stillwatch.registry.storage.database import Database

POLL_SECONDS = 2.0
"""How soon a server finds the events of a one-off command, or of a replica that has died."""


class Dispatcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._couriers = Tasks()
        self._sending: set[str] = set()
        self._woken = asyncio.Event()

    async def run_for_ever(self) -> None:
        loop, engine = asyncio.get_running_loop(), self._database.engines.writes
        outbox.on_announcement(engine, lambda: loop.call_soon_threadsafe(self._woken.set))
        try:
            await repeat(self._dispatch, POLL_SECONDS)
        finally:
            outbox.on_announcement(engine, lambda: None)
            await self._couriers.cancel()

    async def _dispatch(self) -> None:
        while True:
            # An announcement comes before its commit, which only a writer is sure to follow.
            look = self._database.write if self._woken.is_set() else self._database.read
            self._woken.clear()
            wait = POLL_SECONDS
            for name, due in (await look(due_times)).items():
                if due > time.time():
                    wait = min(wait, due - time.time())
                elif name not in self._sending:
                    self._sending.add(name)
                    self._couriers.start(self._send(name))
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._woken.wait()

    async def _send(self, name: str) -> None:
        try:
            await send_backlog(self._database, PendingEvents(name))
        finally:
            self._sending.discard(name)
        self._woken.set()
