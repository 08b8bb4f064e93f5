"""Fitting everyone's model for a new generation, on all the encoders' cores at once.

The registry hands people out in steps. Several steps are fitted at a time, but they are stored in
the order given, so one stored revision is enough to say where an interrupted rebuild resumes.
"""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Sequence
from itertools import batched, count
from typing import Any

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import start_shared
from stillwatch.fusion.scatter import Scatter
from stillwatch.recognizers.base import Recognizer
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.records_pb2 import Record
from stillwatch.v1.registry_pb2_grpc import GenerationServiceStub, QueryServiceStub

MAX_STEPS_IN_FLIGHT = 64
"""It bounds fusion's memory, since each step holds the stored faces of its people."""

STEPS_PER_ENCODER = min(os.process_cpu_count() or 1, 8) + 2
"""One for each core that an encoder uses, assuming a machine like this one. The other two keep
those cores busy while a step is being read, prepared or stored."""

STEPS_PER_RECOUNT = 32
"""How often the encoders are counted, so that a replica that starts during a rebuild is used."""

FACES_PER_BATCH = 16


class Fitter:
    def __init__(self, bus: Bus, scatter: Scatter) -> None:
        self._registry = GenerationServiceStub(bus.channel())
        self._queries = QueryServiceStub(bus.channel())
        self._scatter = scatter

    async def fit_everyone(
        self, lease: api.Lease, recognizer: Recognizer[Any]
    ) -> AsyncIterator[float]:
        """Yields the share done, and ends once the registry has made the generation active."""
        in_flight: deque[asyncio.Task[list[Record]]] = deque()
        fitted: list[Record] = []
        last_revision = 0
        try:
            for step in count():
                if step % STEPS_PER_RECOUNT == 0:
                    limit = await self._max_in_flight()
                request = api.AdvanceGenerationRequest(lease=lease, fitted=fitted)
                request.in_progress_revision = last_revision if in_flight else 0
                answer = await self._registry.AdvanceGeneration(request)
                yield answer.share_done
                if people := answer.unfitted:
                    last_revision = people[-1].revision
                    in_flight.append(start_shared(self._fit(lease.generation, recognizer, people)))
                elif not in_flight:
                    return
                has_room = people and len(in_flight) < limit
                fitted = [] if has_room else await in_flight.popleft()
        finally:
            for task in in_flight:
                task.cancel()

    async def _max_in_flight(self) -> int:
        status = (await self._queries.ReadStatus(api.ReadStatusRequest())).status
        # A one-off command's encoder is not listed.
        encoders = max(sum(each.service == "encoder" for each in status.services), 1)
        return min(encoders * STEPS_PER_ENCODER, MAX_STEPS_IN_FLIGHT)

    async def _fit(
        self, generation: int, recognizer: Recognizer[Any], people: Sequence[Record]
    ) -> list[Record]:
        """Fit one step. People with many faces go a few at a time, to keep each call short."""
        snapshot = (await self._queries.PrepareQuery(api.PrepareQueryRequest())).query.snapshot
        snapshot.generation = generation
        size = max(FACES_PER_BATCH * len(people) // sum(len(each.faces) for each in people), 1)
        models: list[bytes] = []
        for batch in batched((each.faces for each in people), size, strict=False):
            models += (await self._scatter.fit(snapshot, recognizer, batch))[0]
        return [
            Record(person=each.person, revision=each.revision, model=model)
            for each, model in zip(people, models, strict=True)
        ]
