"""Fits people's models, and scores probes against this shard's people."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.classifier.shard import Shard
from stillwatch.errors import InvalidInputError, NotReadyError, StillwatchError
from stillwatch.generations import Generations
from stillwatch.recognizers.base import FIT_SCOPE
from stillwatch.recognizers.gallery import Gallery
from stillwatch.settings import Settings
from stillwatch.tasks import repeat
from stillwatch.v1 import classifier_pb2 as api
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.v1.registry_pb2 import AnnounceShardRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.wire import pack_model, unpack_arrays, unpack_model

HEARTBEAT_SECONDS = 2.0


class Classifier:
    def __init__(self, generations: Generations, shard: Shard) -> None:
        self._generations = generations
        self._shard = shard

    async def Fit(self, request: api.FitRequest) -> api.FitResponse:
        recognizer = await self._generations.get(request.generation, [FIT_SCOPE])
        models = (pack_model(recognizer.fit(unpack_arrays(each))) for each in request.people)
        return api.FitResponse(models=await asyncio.to_thread(list, models))

    async def Score(self, request: api.ScoreRequest) -> api.ScoreResponse:
        query = request.query

        def score(gallery: Gallery) -> api.ScoreResponse:
            rankings, listed = gallery.search(
                unpack_arrays(request.probes),
                query.scope.camera,
                query.scope.watchlists,
                query.person_id,
            )
            response = api.ScoreResponse(listed=listed)
            for ranking in rankings:
                ids, scores = [each.person_id for each in ranking], [each.score for each in ranking]
                response.rankings.add(person_ids=ids, scores=scores)
            return response

        if not request.model:
            return await self._shard.read(query.snapshot, score)
        lone = Gallery(await self._generations.get(query.snapshot.generation))
        lone.put("", unpack_model(request.model))
        return await asyncio.to_thread(score, lone)


class Presence:
    """Tells the registry that this replica serves its shard, and follows changes between calls."""

    def __init__(self, bus: Bus, shard: Shard) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._replica = bus.peer
        self._shard = shard
        self.serving = False

    async def follow(self) -> None:
        snapshot = await self.announce()
        # With no calibration there is nobody to hold, and calls will say what to do.
        with suppress(NotReadyError):
            await self._shard.read(snapshot, len)

    async def announce(self) -> Snapshot:
        place = AnnounceShardRequest(
            shard=self._shard.index,
            shards=self._shard.count,
            replica=self._replica,
            serving=self.serving,
        )
        return (await self._registry.AnnounceShard(place)).snapshot

    async def keep_up(self) -> None:
        self.serving = True
        try:
            await repeat(self.follow, HEARTBEAT_SECONDS)
        finally:
            self.serving = False
            with suppress(StillwatchError):
                await self.announce()


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    index, count = map(int, settings.shard.split("/")) if settings.nats_url else (0, 1)
    if index >= count:
        raise InvalidInputError(
            f"STILLWATCH_SHARD: {count} shards are 0/{count} to {count - 1}/{count}"
        )
    generations = Generations(bus, settings.model_files)
    shard = Shard(bus, generations, index, count)
    presence = Presence(bus, shard)
    classifier = Classifier(generations, shard)
    yield Service(
        [Endpoint(api, "ClassifierService", classifier, routes=[f"{count}.{index}"])],
        prepare=presence.follow,
        duties=[presence.keep_up] if settings.nats_url else [],
    )
