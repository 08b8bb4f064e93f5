"""Sends extractors their cameras' queries whenever those change, so that no camera polls."""

import asyncio
from collections.abc import AsyncIterator, Callable

from stillwatch.bus.tasks import start_shared
from stillwatch.registry.queries import Queries
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Query
from stillwatch.v1.types_pb2 import Scope

CHECK_SECONDS = 0.25
"""How soon a change reaches a camera. Another replica may have made it, so we read the database."""


class CameraQueries:
    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self._reading: asyncio.Task[Callable[[Scope], Query]] | None = None

    async def WatchCameraQueries(
        self, request: api.WatchCameraQueriesRequest
    ) -> AsyncIterator[api.WatchCameraQueriesResponse]:
        sent, query_for = None, await self._read()
        while True:
            current = api.WatchCameraQueriesResponse(queries=map(query_for, request.cameras))
            if current != sent:
                yield (sent := current)
            # One read serves every extractor that is watching.
            if self._reading is None or self._reading.done():
                self._reading = start_shared(self._read(after=CHECK_SECONDS))
            query_for = await asyncio.shield(self._reading)

    async def _read(self, after: float = 0) -> Callable[[Scope], Query]:
        await asyncio.sleep(after)
        return await self._queries.database.read(self._queries.for_cameras)
