"""The site's status, its calibration and its rebuilds."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import Any

from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache, new_recognizer
from stillwatch.bus.streams import check, failure_of
from stillwatch.bus.tasks import in_batches
from stillwatch.errors import InvalidInputError, NotReadyError, OutdatedError
from stillwatch.gateway.photos import Photos
from stillwatch.gateway.retrying import retry_transient
from stillwatch.gateway.uploads import Uploads, read_header
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.v1 import registry_pb2
from stillwatch.v1 import site_pb2 as api
from stillwatch.v1.extractor_pb2 import CollectFacesRequest
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.fusion_pb2 import StartBuildRequest
from stillwatch.v1.fusion_pb2_grpc import FusionServiceStub
from stillwatch.v1.internal_pb2 import CalibrationFace
from stillwatch.v1.registry_pb2_grpc import (
    CalibrationServiceStub,
    GenerationServiceStub,
    QueryServiceStub,
)
from stillwatch.validation.rates import lowest_quoted_rate
from stillwatch.vision.models import Models

PROGRESS_SECONDS = 0.25


class Site:
    def __init__(self, bus: Bus, uploads: Uploads, models: Models) -> None:
        self._queries = QueryServiceStub(bus.channel())
        self._calibration = CalibrationServiceStub(bus.channel())
        self._registry = GenerationServiceStub(bus.channel())
        self._extractor = ExtractorServiceStub(bus.channel())
        self._fusion = FusionServiceStub(bus.channel())
        self._photos = Photos(bus)
        self._recognizers = RecognizerCache(bus, models)
        self._models = models
        self._uploads = uploads

    async def GetStatus(self, request: api.GetStatusRequest) -> api.GetStatusResponse:
        status = await self._status()
        try:
            recognizer = await self._recognizers.get(status.active.number)
        except NotReadyError as error:
            status.active.failure.CopyFrom(failure_of(error))
        else:
            await asyncio.to_thread(_complete_rates, status.rates, recognizer, status.people)
        return status

    async def AddCalibrationPhotos(
        self, requests: AsyncIterator[api.AddCalibrationPhotosRequest]
    ) -> AsyncIterator[api.AddCalibrationPhotosResponse]:
        async for batch, faces in in_batches(requests, self._find_faces):
            await self._store(faces)
            for response in batch:
                yield response

    async def AddCalibrationVideo(
        self, requests: AsyncIterator[api.AddCalibrationVideoRequest]
    ) -> api.AddCalibrationVideoResponse:
        camera, count = await read_header(requests, "camera"), 0
        async with self._uploads.receive(requests) as upload:
            async for track in self._extractor.CollectFaces(CollectFacesRequest(upload=upload)):
                group, count = uuid.uuid4().hex, count + len(track.faces)
                await self._store(
                    [CalibrationFace(face=face, group=group, camera=camera) for face in track.faces]
                )
        return api.AddCalibrationVideoResponse(faces=count)

    async def EraseCalibration(
        self, request: api.EraseCalibrationRequest
    ) -> api.EraseCalibrationResponse:
        camera = request.camera if request.HasField("camera") else None
        erasure = registry_pb2.DeleteCalibrationFacesRequest(
            camera=camera, mark_only=request.mark_only
        )
        erased = await self._calibration.DeleteCalibrationFaces(erasure)
        return api.EraseCalibrationResponse(faces=erased.faces)

    async def Rebuild(self, request: api.RebuildRequest) -> AsyncIterator[api.RebuildResponse]:
        number = await self._begin(request)
        while (status := await self._status()).active.number != number:
            if status.building.number != number:
                raise OutdatedError("a later rebuild has replaced this one")
            check(status.building.failure)
            yield api.RebuildResponse(generation=status.building)
            await retry_transient(lambda: self._fusion.StartBuild(StartBuildRequest()))
            await asyncio.sleep(PROGRESS_SECONDS)
        yield api.RebuildResponse(generation=status.active, done=True)

    async def _begin(self, request: api.RebuildRequest) -> int:
        status = await self._status()
        interrupted = status.HasField("building") and not status.building.HasField("failure")
        last = status.building if interrupted else status.active
        name = request.recognizer or last.recognizer
        options = request.options or ("{}" if request.recognizer else last.options)
        try:
            options = json.dumps({**json.loads(options)}, sort_keys=True)
        except ValueError, TypeError:
            raise InvalidInputError("the recognizer's options are not a JSON object") from None
        await new_recognizer(api.Generation(recognizer=name, options=options), self._models)
        begin = registry_pb2.BeginGenerationRequest(
            recognizer=name, options=options, erase_marked=request.erase_marked
        )
        return (await self._registry.BeginGeneration(begin)).generation.number

    async def _status(self) -> api.GetStatusResponse:
        request = registry_pb2.ReadStatusRequest()
        return (await retry_transient(lambda: self._queries.ReadStatus(request))).status

    async def _find_faces(
        self, requests: Sequence[api.AddCalibrationPhotosRequest]
    ) -> tuple[list[api.AddCalibrationPhotosResponse], list[CalibrationFace]]:
        photos = await self._photos.faces([request.photo for request in requests])
        responses = [
            api.AddCalibrationPhotosResponse(failure=photo.failure)
            if photo.failure.code
            else api.AddCalibrationPhotosResponse(faces=len(photo.faces))
            for photo in photos
        ]
        return responses, [
            CalibrationFace(face=face, group=request.group, camera=request.camera)
            for request, photo in zip(requests, photos, strict=True)
            for face in photo.faces
        ]

    async def _store(self, faces: Sequence[CalibrationFace]) -> None:
        request = registry_pb2.WriteCalibrationFacesRequest(faces=faces)
        await retry_transient(lambda: self._calibration.WriteCalibrationFaces(request))


def _complete_rates(rates: api.Rates, recognizer: Recognizer[Any], listed: int) -> None:
    """Add what only the recognizer knows: the misses to expect, and how far it was measured."""
    built_in = recognizer.lowest_measured_rate
    cameras = rates.measured.values()
    rates.extrapolated = (rates.site if cameras else rates.live) < built_in or any(
        each.set < lowest_quoted_rate(built_in, each.lowest_measured_rate, each.set, each.nominal)
        for each in cameras
    )
    searches: list[tuple[api.Rates | api.MeasuredRates, float, str]] = [(rates, rates.site, "")]
    searches += [(each, each.nominal, camera) for camera, each in rates.measured.items()]
    for message, rate, camera in searches if listed else ():
        missed = recognizer.expected_miss_rate(Conditions(listed, rate, camera, photo=True))
        if missed is not None:
            message.expected_miss_rate = missed
