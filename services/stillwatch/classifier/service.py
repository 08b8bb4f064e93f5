"""Fits people's models, and scores probes against this shard's people."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.classifier.presence import Presence, place_of
from stillwatch.classifier.shard import Shard
from stillwatch.messages.wire import pack_model, unpack_arrays, unpack_model
from stillwatch.recognizers.base import FIT_SCOPE
from stillwatch.recognizers.gallery import Gallery
from stillwatch.settings import Settings
from stillwatch.v1 import classifier_pb2 as api


class Classifier:
    def __init__(self, generations: RecognizerCache, shard: Shard) -> None:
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


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    index, count = place_of(settings.shard) if settings.nats_url else (0, 1)
    generations = RecognizerCache(bus, settings.model_files)
    shard = Shard(bus, generations, index, count)
    presence = Presence(bus, shard)
    classifier = Classifier(generations, shard)
    yield Service(
        [Endpoint(api, "ClassifierService", classifier, routes=[f"{count}.{index}"])],
        prepare=presence.load,
        background_tasks=[presence.keep_up, *([presence.announce] if settings.nats_url else [])],
    )
