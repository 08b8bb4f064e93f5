"""The public calls that search photos and video."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from itertools import groupby

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import check
from stillwatch.bus.tasks import in_batches
from stillwatch.gateway.guard import admitted_query
from stillwatch.gateway.photos import Photos
from stillwatch.gateway.retrying import retry_transient
from stillwatch.gateway.uploads import Uploads, read_header
from stillwatch.limits import MAX_ID_CHARACTERS
from stillwatch.v1 import recognition_pb2 as api
from stillwatch.v1.extractor_pb2 import CHOICE_MAIN, ScreenVideoRequest
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.v1.types_pb2 import Failure, Scope
from stillwatch.validation.identifiers import clean_id, clean_text


class Recognition:
    def __init__(self, bus: Bus, uploads: Uploads) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._extractor = ExtractorServiceStub(bus.channel())
        self._photos = Photos(bus)
        self._uploads = uploads

    async def Identify(self, request: api.IdentifyRequest) -> api.IdentifyResponse:
        search, prepared = PrepareQueryRequest(scope=request.scope), admitted_query.get()
        (result,) = await self._photos.search([request.photo], search, prepared=prepared)
        check(result.failure)
        return result.identification

    async def BulkIdentify(
        self, requests: AsyncIterator[api.BulkIdentifyRequest]
    ) -> AsyncIterator[api.BulkIdentifyResponse]:
        searches = (request.identification async for request in requests)
        async for results in in_batches(searches, self._identify_batch):
            for result in results:
                yield result

    async def Verify(self, request: api.VerifyRequest) -> api.VerifyResponse:
        scope = Scope(false_alarm_rate=request.false_alarm_rate)
        search = PrepareQueryRequest(scope=scope, person_id=clean_id(request.person_id))
        (result,) = await self._photos.search([request.photo], search, CHOICE_MAIN)
        check(result.failure)
        return api.VerifyResponse(face=result.identification.faces[0])

    async def Compare(self, request: api.CompareRequest) -> api.CompareResponse:
        (first,) = await self._photos.faces([request.first_photo], CHOICE_MAIN)
        _check_photo("first", first.failure)
        search = PrepareQueryRequest(scope=Scope(false_alarm_rate=request.false_alarm_rate))
        photos, reference = [request.second_photo], first.faces[0]
        (second,) = await self._photos.search(photos, search, CHOICE_MAIN, reference)
        _check_photo("second", second.failure)
        return api.CompareResponse(face=second.identification.faces[0])

    async def Screen(
        self, requests: AsyncIterator[api.ScreenRequest]
    ) -> AsyncIterator[api.ScreenResponse]:
        request = ScreenVideoRequest(header=await read_header(requests, "header"))
        header = request.header
        header.source = clean_text(header.source[-MAX_ID_CHARACTERS:], "source")
        # A misspelled list is refused before the upload, not after it.
        await retry_transient(
            lambda: self._registry.PrepareQuery(PrepareQueryRequest(scope=header.scope))
        )
        async with AsyncExitStack() as stack:
            if not header.url:
                upload = await stack.enter_async_context(self._uploads.receive(requests))
                request.upload.CopyFrom(upload)
            async for response in self._extractor.ScreenVideo(request):
                yield response.event

    async def _identify_batch(
        self, requests: Sequence[api.IdentifyRequest]
    ) -> list[api.BulkIdentifyResponse]:
        results: list[api.BulkIdentifyResponse] = []
        for scope, group in groupby(requests, lambda request: request.scope):
            photos = [request.photo for request in group]
            results += await self._photos.search(photos, PrepareQueryRequest(scope=scope))
        return results


def _check_photo(which: str, failure: Failure) -> None:
    check(Failure(code=failure.code, message=f"{which} photo: {failure.message}"))
