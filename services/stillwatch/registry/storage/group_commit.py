"""Group commit: the calls that arrive during one transaction share the next."""

import asyncio
from collections.abc import Callable

from sqlalchemy import Connection

from stillwatch.bus.tasks import start_shared
from stillwatch.errors import UnavailableError
from stillwatch.registry.storage.database import Database


class GroupCommit[Request, Reply]:
    def __init__(
        self, database: Database, work: Callable[[Connection, list[Request]], list[Reply]]
    ) -> None:
        """`work` runs under the site-wide lock, in the context of the group's first caller."""
        self._database, self._work = database, work
        self._waiting: list[Request] = []
        self._one_at_a_time = asyncio.Lock()

    async def submit(self, request: Request) -> Reply:
        if not (position := len(self._waiting)):
            self._next_commit = start_shared(self._commit())
        self._waiting.append(request)
        try:
            return (await asyncio.shield(self._next_commit))[position]
        except UnavailableError:
            raise
        except Exception:
            # The group was rolled back, perhaps because of another caller's request.
            return await self.submit_alone(request)

    async def submit_alone(self, request: Request) -> Reply:
        return (await self._database.write(lambda db: self._work(db, [request])))[0]

    async def _commit(self) -> list[Reply]:
        async with self._one_at_a_time:
            group, self._waiting = self._waiting, []
            return await self._database.write(lambda db: self._work(db, group))
