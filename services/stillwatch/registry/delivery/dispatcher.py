"""Starting a delivery worker for each receiver as soon as an event is due to it."""

import asyncio
from contextlib import suppress

from stillwatch.bus.tasks import Tasks, repeat
from stillwatch.registry.delivery.pending import PendingEvents, seconds_until_due
from stillwatch.registry.delivery.worker import send_pending
from stillwatch.registry.storage.database import Database

POLL_SECONDS, STANDALONE_POLL_SECONDS = 2.0, 0.1
"""How soon it finds the events that other processes commit. On its own, that is all events."""


class Dispatcher:
    def __init__(self, database: Database, standalone: bool) -> None:
        self._database = database
        self._poll_seconds = STANDALONE_POLL_SECONDS if standalone else POLL_SECONDS
        self._workers = Tasks()
        self._sending: set[str] = set()
        self._woken = asyncio.Event()

    async def run_forever(self) -> None:
        loop = asyncio.get_running_loop()
        self._database.on_commit = lambda: loop.call_soon_threadsafe(self._woken.set)
        try:
            await repeat(self._dispatch, POLL_SECONDS)
        finally:
            self._database.on_commit = lambda: None
            await self._workers.cancel()

    async def _dispatch(self) -> None:
        while True:
            self._woken.clear()
            wait = self._poll_seconds
            for name, seconds in (await self._database.read(seconds_until_due)).items():
                if seconds > 0:
                    wait = min(wait, seconds)
                elif name not in self._sending:
                    self._sending.add(name)
                    self._workers.start(self._send(name))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), wait)

    async def _send(self, name: str) -> None:
        try:
            await send_pending(self._database, PendingEvents(name))
        finally:
            self._sending.discard(name)
        self._woken.set()
