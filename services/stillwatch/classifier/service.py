"""Fits people's models, and scores probes against this shard's people."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.classifier.membership import Membership, parse_shard
from stillwatch.classifier.shard import NamedGallery, Shard
from stillwatch.messages.wire import pack_model, unpack_arrays, unpack_model
from stillwatch.recognizers.base import FIT_SCOPE
from stillwatch.settings import Settings
from stillwatch.v1 import classifier_pb2 as api
from stillwatch.validation.identifiers import person_key


class Classifier:
    def __init__(self, recognizers: RecognizerCache, shard: Shard) -> None:
        self._recognizers = recognizers
        self._shard = shard

    async def Fit(self, request: api.FitRequest) -> api.FitResponse:
        recognizer = await self._recognizers.get(request.generation, [FIT_SCOPE])
        models = (pack_model(recognizer.fit(unpack_arrays(each))) for each in request.people)
        return api.FitResponse(models=await asyncio.to_thread(list, models))

    async def Score(self, request: api.ScoreRequest) -> api.ScoreResponse:
        query = request.query

        def score(gallery: NamedGallery) -> api.ScoreResponse:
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
                response.names.update({each: gallery.names[person_key(each)] for each in ids})
            return response

        if not request.model:
            return await self._shard.read(query.snapshot, score)
        single = NamedGallery(await self._recognizers.get(query.snapshot.generation))
        single.put("", unpack_model(request.model))
        return await asyncio.to_thread(score, single)


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    index, count = parse_shard(settings.shard) if settings.nats_url else (0, 1)
    recognizers = RecognizerCache(bus, settings.model_files)
    shard = Shard(bus, recognizers, index, count)
    membership = Membership(bus, shard)
    classifier = Classifier(recognizers, shard)
    yield Service(
        [Endpoint(api, "ClassifierService", classifier, routes=[f"{count}.{index}"])],
        prepare=membership.load,
        background_tasks=[
            membership.keep_up,
            *([membership.announce] if settings.nats_url else []),
        ],
    )
