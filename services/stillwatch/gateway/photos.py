"""Sends photos to an extractor, which finds their faces and can also have them searched for."""

from collections.abc import Sequence

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import failure_of
from stillwatch.errors import TooLargeError
from stillwatch.gateway.retrying import retry_transient
from stillwatch.limits import MAX_PHOTO_BYTES
from stillwatch.v1 import extractor_pb2 as api
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.internal_pb2 import Face, Query
from stillwatch.v1.recognition_pb2 import BulkIdentifyResponse
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub


class Photos:
    def __init__(self, bus: Bus) -> None:
        self._extractor = ExtractorServiceStub(bus.channel())
        self._registry = QueryServiceStub(bus.channel())

    async def faces(
        self, photos: Sequence[bytes], choice: api.Choice.ValueType = api.CHOICE_UNSPECIFIED
    ) -> Sequence[api.PhotoFaces]:
        """For each photo, its faces or why it cannot be used."""
        request = api.FindFacesRequest(photos=_blank_oversized(photos), choice=choice)
        found = await retry_transient(lambda: self._extractor.FindFaces(request))
        return _refuse_oversized(photos, found.photos)

    async def search(
        self,
        photos: Sequence[bytes],
        search: PrepareQueryRequest,
        choice: api.Choice.ValueType = api.CHOICE_UNSPECIFIED,
        reference: Face | None = None,
        prepared: Query | None = None,
    ) -> Sequence[BulkIdentifyResponse]:
        """`prepared` serves only the first attempt, since a failure may mean it is outdated."""

        async def attempt() -> api.SearchPhotosResponse:
            nonlocal prepared
            query, prepared = prepared or (await self._registry.PrepareQuery(search)).query, None
            request = api.SearchPhotosRequest(
                photos=_blank_oversized(photos), choice=choice, query=query, reference=reference
            )
            return await self._extractor.SearchPhotos(request)

        return _refuse_oversized(photos, (await retry_transient(attempt)).photos)


def _blank_oversized(photos: Sequence[bytes]) -> list[bytes]:
    """An oversized photo stays off the bus, but keeps its place among the results."""
    return [photo if len(photo) <= MAX_PHOTO_BYTES else b"" for photo in photos]


def _refuse_oversized[Result: (api.PhotoFaces, BulkIdentifyResponse)](
    photos: Sequence[bytes], results: Sequence[Result]
) -> Sequence[Result]:
    for photo, result in zip(photos, results, strict=True):
        if len(photo) > MAX_PHOTO_BYTES:
            error = TooLargeError(f"the photo is over {MAX_PHOTO_BYTES // 2**20} MiB")
            result.failure.CopyFrom(failure_of(error))
    return results
