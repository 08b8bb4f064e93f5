"""Searching photos and video."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from itertools import groupby, islice

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import check
from stillwatch.bus.tasks import in_batches
from stillwatch.gateway.names import Names
from stillwatch.gateway.photos import Photos, only_face
from stillwatch.gateway.retrying import retry_transient
from stillwatch.gateway.uploads import Uploads, opening
from stillwatch.limits import MAX_ID_CHARACTERS
from stillwatch.v1 import recognition_pb2 as api
from stillwatch.v1.extractor_pb2 import CHOICE_MAIN, ScreenVideoRequest
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.fusion_pb2 import JudgeFacesRequest
from stillwatch.v1.fusion_pb2_grpc import FusionServiceStub
from stillwatch.v1.internal_pb2 import Face, Query
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.v1.types_pb2 import FaceResult, Scope
from stillwatch.validation.identifiers import clean_id, clean_text


class Recognition:
    def __init__(self, bus: Bus, uploads: Uploads) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._extractor = ExtractorServiceStub(bus.channel())
        self._fusion = FusionServiceStub(bus.channel())
        self._photos = Photos(bus)
        self._names = Names(bus)
        self._uploads = uploads

    async def Identify(self, request: api.IdentifyRequest) -> api.IdentifyResponse:
        (result,) = await self._identify([request])
        check(result.failure)
        return result.identification

    async def BulkIdentify(
        self, requests: AsyncIterator[api.BulkIdentifyRequest]
    ) -> AsyncIterator[api.BulkIdentifyResponse]:
        searches = (request.identification async for request in requests)
        async for results in in_batches(searches, self._identify):
            for result in results:
                yield result

    async def Verify(self, request: api.VerifyRequest) -> api.VerifyResponse:
        scope = Scope(false_alarm_rate=request.false_alarm_rate)
        terms = PrepareQueryRequest(scope=scope, person_id=clean_id(request.person_id))
        (photo,) = await self._photos.faces([request.photo], CHOICE_MAIN)
        (result,) = await self._judge(terms, [only_face(photo)])
        return api.VerifyResponse(face=result)

    async def Compare(self, request: api.CompareRequest) -> api.CompareResponse:
        terms = PrepareQueryRequest(scope=Scope(false_alarm_rate=request.false_alarm_rate))
        photos = [request.first_photo, request.second_photo]
        first, second = await self._photos.faces(photos, CHOICE_MAIN)
        reference = only_face(first, "first photo: ")
        (result,) = await self._judge(terms, [only_face(second, "second photo: ")], reference)
        return api.CompareResponse(face=result)

    async def Screen(
        self, requests: AsyncIterator[api.ScreenRequest]
    ) -> AsyncIterator[api.ScreenResponse]:
        request = ScreenVideoRequest(header=await opening(requests, "header"))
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

    async def _identify(
        self, requests: Sequence[api.IdentifyRequest]
    ) -> list[api.BulkIdentifyResponse]:
        # The registry answers while the faces are being found.
        first = PrepareQueryRequest(scope=requests[0].scope)
        found, prepared = await asyncio.gather(
            self._photos.faces([request.photo for request in requests]),
            retry_transient(lambda: self._registry.PrepareQuery(first)),
        )
        responses = []
        for scope, pairs in groupby(zip(requests, found, strict=True), lambda pair: pair[0].scope):
            photos = [photo for _, photo in pairs]
            faces = [face for photo in photos for face in photo.faces]
            terms = PrepareQueryRequest(scope=scope)
            ready = prepared.query if terms == first else None
            results = iter(await self._judge(terms, faces, ready=ready))
            for photo in photos:
                answer = api.IdentifyResponse(faces=islice(results, len(photo.faces)))
                responses.append(
                    api.BulkIdentifyResponse(failure=photo.failure)
                    if photo.failure.code
                    else api.BulkIdentifyResponse(identification=answer)
                )
        return responses

    async def _judge(
        self,
        terms: PrepareQueryRequest,
        faces: Sequence[Face],
        reference: Face | None = None,
        ready: Query | None = None,
    ) -> Sequence[FaceResult]:
        """`ready` serves the first attempt. A failure may mean that the site has changed."""

        async def attempt() -> Sequence[FaceResult]:
            nonlocal ready
            query, ready = ready or (await self._registry.PrepareQuery(terms)).query, None
            request = JudgeFacesRequest(query=query, faces=faces, reference=reference)
            return (await self._fusion.JudgeFaces(request)).results

        results = await retry_transient(attempt)
        matches = (match for each in results for match in (each.match, *each.close_matches))
        await self._names.add([match for match in matches if match.person_id])
        return results
