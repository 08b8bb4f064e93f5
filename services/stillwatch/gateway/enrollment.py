"""Enrolling people from photos, video and alerts, and removing their faces."""

import hashlib
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import check, failure_of
from stillwatch.bus.tasks import in_batches
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.gateway.offers import offer_of, with_origin
from stillwatch.gateway.photos import Photos
from stillwatch.gateway.retrying import retry_transient
from stillwatch.gateway.uploads import Uploads, read_header
from stillwatch.limits import MAX_PHOTOS_JUDGED_TOGETHER
from stillwatch.messages.wire import pack_box
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.extractor_pb2 import CHOICE_ENROLLABLE, PickFacesRequest
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.fitting_pb2 import DropFaceRequest, EnrollFacesRequest, FileFaces, NewFaces
from stillwatch.v1.fitting_pb2_grpc import FittingServiceStub
from stillwatch.v1.people_pb2 import GetPersonRequest
from stillwatch.v1.people_pb2_grpc import PeopleServiceStub
from stillwatch.v1.records_pb2 import ReadAlertFaceRequest
from stillwatch.v1.records_pb2_grpc import RecordServiceStub
from stillwatch.validation.identifiers import clean_id
from stillwatch.validation.listing import TEXT_FIELDS, checked_expiry, clean_photo_problem
from stillwatch.vision.face import Box


class _Extracted(NamedTuple):
    person: api.Enrollee
    file: FileFaces
    more_follow: bool


class Enrollment:
    def __init__(self, bus: Bus, uploads: Uploads) -> None:
        self._extractor = ExtractorServiceStub(bus.channel())
        self._fusion = FittingServiceStub(bus.channel())
        self._people = PeopleServiceStub(bus.channel())
        self._records = RecordServiceStub(bus.channel())
        self._photos = Photos(bus)
        self._uploads = uploads

    async def Enroll(self, request: api.EnrollRequest) -> api.EnrollResponse:
        (photo,) = await self._extract([api.BulkEnrollRequest(enrollment=request)])
        return await self._commit_one(NewFaces(person=photo.person, files=[photo.file]))

    async def BulkEnroll(
        self, requests: AsyncIterator[api.BulkEnrollRequest]
    ) -> AsyncIterator[api.BulkEnrollResponse]:
        # Photos are read ahead, but committed in order: a later one may replace an earlier one.
        runs: list[NewFaces] = []
        last_is_open = False
        async for batch in in_batches(requests, self._extract):
            for person, file, more_follow in batch:
                if not (last_is_open and runs[-1].person.person_id == person.person_id):
                    runs.append(NewFaces(person=person))
                _extend(runs[-1], file)
                last_is_open = more_follow
            complete = len(runs) - last_is_open
            for result in await self._commit(runs[:complete]):
                yield result
            del runs[:complete]
        for result in await self._commit(runs):
            yield result

    async def EnrollVideo(
        self, requests: AsyncIterator[api.EnrollVideoRequest]
    ) -> api.EnrollVideoResponse:
        person = _cleaned(await read_header(requests, "person"))
        async with self._uploads.receive(requests) as upload:
            picked = await self._extractor.PickFaces(PickFacesRequest(upload=upload), timeout=3600)
            origin = await self._uploads.digest(upload)
        file = FileFaces(faces=with_origin(picked.faces, origin), origin=origin)
        enrollment = await self._commit_one(NewFaces(person=person, files=[file]))
        return api.EnrollVideoResponse(enrollment=enrollment)

    async def EnrollWithoutPhoto(
        self, request: api.EnrollWithoutPhotoRequest
    ) -> api.EnrollWithoutPhotoResponse:
        problem = clean_photo_problem(request.photo_problem)
        enrollment = await self._commit_one(NewFaces(person=request.person, photo_problem=problem))
        return api.EnrollWithoutPhotoResponse(enrollment=enrollment)

    async def AddAlertFace(self, request: api.AddAlertFaceRequest) -> api.AddAlertFaceResponse:
        asked = ReadAlertFaceRequest(alert_id=request.alert_id)
        found = await retry_transient(lambda: self._records.ReadAlertFace(asked))
        person = api.Enrollee(
            person_id=found.person_id, intent=api.INTENT_EXISTING, force=request.force
        )
        file = FileFaces(faces=[found.face], origin=found.face.origin)
        enrollment = await self._commit_one(NewFaces(person=person, files=[file]))
        return api.AddAlertFaceResponse(enrollment=enrollment)

    async def RemoveFace(self, request: api.RemoveFaceRequest) -> api.RemoveFaceResponse:
        # Fusion reads everyone's record, so a limited key's scope is checked here first.
        asked = GetPersonRequest(person_id=request.person_id)
        person_id = (await retry_transient(lambda: self._people.GetPerson(asked))).person.person_id
        drop = DropFaceRequest(person_id=person_id, face_id=clean_id(request.face_id, "face id"))
        dropped = await retry_transient(lambda: self._fusion.DropFace(drop))
        return api.RemoveFaceResponse(person=dropped.person)

    async def DetectFaces(self, request: api.DetectFacesRequest) -> api.DetectFacesResponse:
        (photo,) = await self._photos.faces([request.photo], CHOICE_ENROLLABLE)
        check(photo.failure)
        found = (
            api.DetectedFace(box=pack_box(Box(*face.box)), picture=face.jpeg, problem=problem)
            for face, problem in zip(photo.faces, photo.problems, strict=True)
        )
        return api.DetectFacesResponse(faces=sorted(found, key=lambda face: face.box.x))

    async def _extract(self, requests: Sequence[api.BulkEnrollRequest]) -> list[_Extracted]:
        photos = [each.enrollment.photo for each in requests]
        found = await self._photos.faces(photos, CHOICE_ENROLLABLE)
        extracted = []
        for request, photo, faces in zip(requests, photos, found, strict=True):
            asked, person = request.enrollment, api.Enrollee()
            # A reference into the request would keep its photo in memory until the commit.
            person.CopyFrom(asked.person)
            point = asked.face_at if asked.HasField("face_at") else None
            file = offer_of(faces, hashlib.sha256(photo).digest(), point)
            extracted.append(_Extracted(person, file, request.more_follow))
        return extracted

    async def _commit_one(self, new: NewFaces) -> api.EnrollResponse:
        (result,) = await self._commit([new])
        check(result.failure)
        return result.enrollment

    async def _commit(self, runs: Sequence[NewFaces]) -> list[api.BulkEnrollResponse]:
        """A run is one person's consecutive files. Each file or empty run gets one result."""
        request = EnrollFacesRequest()
        refusals: list[api.BulkEnrollResponse | None] = []
        for run in runs:
            refusal = None
            try:
                run.person.CopyFrom(_cleaned(run.person))
                request.enrollments.append(run)
            except InvalidInputError as error:
                refusal = api.BulkEnrollResponse(failure=failure_of(error))
            refusals += [refusal] * max(len(run.files), 1)
        results: Sequence[api.BulkEnrollResponse] = []
        if request.enrollments:
            results = (await retry_transient(lambda: self._fusion.EnrollFaces(request))).results
        remaining = iter(results)
        return [refusal or next(remaining) for refusal in refusals]


def _extend(run: NewFaces, file: FileFaces) -> None:
    if len(run.files) >= MAX_PHOTOS_JUDGED_TOGETHER:
        error = TooLargeError(f"one person has over {MAX_PHOTOS_JUDGED_TOGETHER} photos in a row")
        file = FileFaces(failure=failure_of(error), origin=file.origin)
    run.files.append(file)


def _cleaned(person: api.Enrollee) -> api.Enrollee:
    if person.intent not in api.Intent.values():
        raise InvalidInputError(f"{person.intent} is not one of the intents")
    cleaned = api.Enrollee(
        person_id=clean_id(person.person_id),
        watchlists=[clean_id(each, "watchlist") for each in person.watchlists],
        replace=person.replace,
        expire_time=checked_expiry(person.expire_time) if person.HasField("expire_time") else None,
        intent=person.intent,
        force=person.force,
    )
    for field, clean in TEXT_FIELDS.items():
        setattr(cleaned, field, clean(getattr(person, field)))
    return cleaned
