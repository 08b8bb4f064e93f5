"""Enrolling people from photos and video."""

import hashlib
from collections.abc import AsyncIterator, Sequence

from stillwatch.bus.bus import Bus
from stillwatch.bus.flows import check, failure_of
from stillwatch.errors import InvalidInputError
from stillwatch.gateway.names import Names
from stillwatch.gateway.photos import Photos
from stillwatch.gateway.retrying import persist
from stillwatch.gateway.uploads import Uploads, opening
from stillwatch.identifiers import clean_id, clean_text
from stillwatch.listing import checked_expiry, clean_reason
from stillwatch.tasks import in_batches
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.extractor_pb2 import CHOICE_ENROLLABLE, PickFacesRequest
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.fitting_pb2 import EnrollFacesRequest, NewFaces
from stillwatch.v1.fitting_pb2_grpc import FittingServiceStub
from stillwatch.v1.internal_pb2 import Face
from stillwatch.v1.types_pb2 import Failure


class Enrollment:
    async def _unfinished(self, request: object) -> None:
        raise InvalidInputError("this call is not implemented yet")

    EnrollWithoutPhoto = _unfinished
    DetectFaces = _unfinished
    AddAlertFace = _unfinished
    RemoveFace = _unfinished

    def __init__(self, bus: Bus, uploads: Uploads) -> None:
        self._extractor = ExtractorServiceStub(bus.channel())
        self._fusion = FittingServiceStub(bus.channel())
        self._photos = Photos(bus)
        self._names = Names(bus)
        self._uploads = uploads

    async def Enroll(self, request: api.EnrollRequest) -> api.EnrollResponse:
        (result,) = await self._commit(await self._extract([request]))
        check(result.failure)
        return result.enrollment

    async def BulkEnroll(
        self, requests: AsyncIterator[api.BulkEnrollRequest]
    ) -> AsyncIterator[api.BulkEnrollResponse]:
        # Photos are read ahead, but committed in order: a later one may replace an earlier one.
        enrollments = (request.enrollment async for request in requests)
        async for batch in in_batches(enrollments, self._extract):
            for result in await self._commit(batch):
                yield result

    async def EnrollVideo(
        self, requests: AsyncIterator[api.EnrollVideoRequest]
    ) -> api.EnrollVideoResponse:
        person = _cleaned(await opening(requests, "person"))
        async with self._uploads.receive(requests) as upload:
            picked = await self._extractor.PickFaces(PickFacesRequest(upload=upload), timeout=3600)
            origin = await self._uploads.digest(upload)
        (result,) = await self._commit([_new_faces(person, picked.faces, origin)])
        check(result.failure)
        return api.EnrollVideoResponse(enrollment=result.enrollment)

    async def _extract(self, requests: Sequence[api.EnrollRequest]) -> list[NewFaces | Failure]:
        photos = await self._photos.faces([each.photo for each in requests], CHOICE_ENROLLABLE)
        extracted: list[NewFaces | Failure] = []
        for request, photo in zip(requests, photos, strict=True):
            try:
                origin = hashlib.sha256(request.photo).digest()
                new = _new_faces(_cleaned(request.person), photo.faces, origin)
                extracted.append(photo.failure if photo.failure.code else new)
            except InvalidInputError as error:
                extracted.append(failure_of(error))
        return extracted

    async def _commit(self, batch: Sequence[NewFaces | Failure]) -> list[api.BulkEnrollResponse]:
        request = EnrollFacesRequest(
            enrollments=[new for new in batch if isinstance(new, NewFaces)]
        )
        results = (await persist(lambda: self._fusion.EnrollFaces(request))).results
        await self._names.add([match for each in results for match in each.enrollment.look_alikes])
        remaining = iter(results)
        return [
            api.BulkEnrollResponse(failure=each) if isinstance(each, Failure) else next(remaining)
            for each in batch
        ]


def _new_faces(person: api.Enrollee, faces: Sequence[Face], origin: bytes) -> NewFaces:
    for face in faces:
        face.origin = origin
    return NewFaces(person=person, faces=faces)


def _cleaned(person: api.Enrollee) -> api.Enrollee:
    return api.Enrollee(
        person_id=clean_id(person.person_id),
        name=clean_text(person.name, "name"),
        watchlists=[clean_id(each, "watchlist") for each in person.watchlists],
        replace=person.replace,
        reason=clean_reason(person.reason),
        expire_time=checked_expiry(person.expire_time) if person.HasField("expire_time") else None,
    )
