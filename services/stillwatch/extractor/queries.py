"""Keeps the query that a video's faces are searched with up to date.

A query may be a moment old. Someone who has just been removed raises no alert all the same,
because the registry checks each match before it commits the alert.
"""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import repeat
from stillwatch.errors import TRANSIENT, UnavailableError
from stillwatch.v1.internal_pb2 import Query
from stillwatch.v1.registry_pb2 import PrepareQueryRequest, WatchCameraQueriesRequest
from stillwatch.v1.registry_pb2_grpc import CameraQueryServiceStub, QueryServiceStub
from stillwatch.v1.types_pb2 import Scope

MAX_QUERY_AGE_SECONDS = 0.25
RECONNECT_SECONDS = 0.25


class QueryCache:
    """The query of one Screen call, which is fetched again when it has grown old."""

    def __init__(self, bus: Bus, request: PrepareQueryRequest) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._request = request
        self._query, self._fetched_at = Query(), -math.inf

    async def get(self) -> Query:
        if time.monotonic() - self._fetched_at >= MAX_QUERY_AGE_SECONDS:
            self._query = (await self._registry.PrepareQuery(self._request)).query
            self._fetched_at = time.monotonic()
        return self._query


class QueryWatcher:
    """The queries of all this extractor's cameras, which the registry sends on one stream."""

    def __init__(self, bus: Bus) -> None:
        self._registry = CameraQueryServiceStub(bus.channel())
        self._cameras: list[Scope] = []
        self._queries: dict[str, Query] = {}
        self._stream: asyncio.Task[None] | None = None

    async def get(self, camera: str) -> Query:
        """While the registry is down, this is the last query that it sent."""
        if camera not in self._queries:
            raise UnavailableError("the registry is unavailable: it has sent no query yet")
        return self._queries[camera]

    @contextmanager
    def watching(self, camera: Scope) -> Iterator[None]:
        self._restart([*self._cameras, camera])
        try:
            yield
        finally:
            self._restart([each for each in self._cameras if each is not camera])

    def _restart(self, cameras: list[Scope]) -> None:
        if self._stream:
            self._stream.cancel()
        self._cameras, names = cameras, {each.camera for each in cameras}
        self._queries = {name: query for name, query in self._queries.items() if name in names}
        if cameras:
            self._stream = asyncio.create_task(repeat(self._receive, RECONNECT_SECONDS))

    async def _receive(self) -> None:
        request = WatchCameraQueriesRequest(cameras=self._cameras)
        # An outage is not logged here, since the heartbeat logs it.
        with suppress(*TRANSIENT):
            async for response in self._registry.WatchCameraQueries(request):
                self._queries = {query.scope.camera: query for query in response.queries}
