"""The extractor's calls."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.errors import InvalidInputError
from stillwatch.extractor.calibration_faces import faces_by_track
from stillwatch.extractor.footage import open_footage
from stillwatch.extractor.leasing import Leasing
from stillwatch.extractor.photos import faces_of, search_faces
from stillwatch.extractor.pictures import Pictures
from stillwatch.extractor.screening import Screening
from stillwatch.extractor.trial import try_camera
from stillwatch.extractor.uploads import RemoteFile
from stillwatch.messages.wire import pack_face
from stillwatch.settings import Settings
from stillwatch.v1 import extractor_pb2 as api
from stillwatch.v1.recognition_pb2 import ScreenResponse, Summary
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.validation.addresses import redacted_address
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.media.video import Video
from stillwatch.vision.portrait import check_enrollable
from stillwatch.vision.tracks.enrollment_faces import pick_faces, track_main_subject
from stillwatch.vision.tracks.scanning import Scanner

WALK_SEARCHES_PER_SECOND = 15
"""High enough that a short recording gives several faces at each distance from the camera."""


class Extractor:
    def __init__(self, bus: Bus, settings: Settings) -> None:
        self._bus = bus
        self._settings = settings
        self._registry = QueryServiceStub(bus.channel())
        self.recognizers = RecognizerCache(bus, settings.model_files)
        self._pictures = Pictures(bus)
        self._detector: Detector | None = None
        self._loading = threading.Lock()

    async def detector(self) -> Detector:
        def load() -> Detector:
            with self._loading:
                if self._detector is None:
                    settings = self._settings
                    self._detector = load_detector(settings.detector, settings.model_files)
                return self._detector

        return self._detector or await asyncio.to_thread(load)

    async def FindFaces(self, request: api.FindFacesRequest) -> api.FindFacesResponse:
        found = await faces_of(await self.detector(), request.photos, request.choice)
        return api.FindFacesResponse(photos=found)

    async def SearchPhotos(self, request: api.SearchPhotosRequest) -> api.SearchPhotosResponse:
        found = await faces_of(await self.detector(), request.photos, request.choice)
        return await search_faces(self._bus, request, found)

    async def ScreenVideo(
        self, request: api.ScreenVideoRequest
    ) -> AsyncIterator[api.ScreenVideoResponse]:
        header, settings = request.header, self._settings
        if header.frame_rate and not 0.001 <= header.frame_rate <= 1000:
            raise InvalidInputError("the frame rate has to be from 0.001 to 1,000")
        name = redacted_address(header.url) if header.url else header.source
        search = PrepareQueryRequest(scope=header.scope, live=bool(header.url), count_people=True)
        prepared = await self._registry.PrepareQuery(search)
        search.count_people = False
        sampling = (await self.recognizers.get(prepared.query.snapshot.generation)).sampling
        screening = Screening(self._bus, search, name, sampling, settings.visit_gap_seconds)
        summary = Summary(
            people_listed=prepared.people_listed,
            false_alarm_rate=prepared.query.scope.false_alarm_rate,
        )
        source = header.url or RemoteFile(self._bus, request.upload)
        async with open_footage(source, header.frame_rate) as footage:
            live = isinstance(footage.video, Video) and footage.video.live is not None
            rule = replace(sampling, live=live)
            scanner = Scanner(await self.detector(), rule, settings.smallest_face)
            events = screening.events(footage, scanner, summary, header.include_tracks)
            async with aclosing(events):
                async for event in events:
                    yield api.ScreenVideoResponse(event=event)
        yield api.ScreenVideoResponse(event=ScreenResponse(summary=summary))

    async def PickFaces(self, request: api.PickFacesRequest) -> api.PickFacesResponse:
        detector, source = await self.detector(), RemoteFile(self._bus, request.upload)
        async with open_footage(source, per_second=WALK_SEARCHES_PER_SECOND) as footage:
            faces = await footage.run(
                lambda: pick_faces(track_main_subject(detector, footage.frames))
            )
        check_enrollable(faces[0])
        return api.PickFacesResponse(faces=map(pack_face, faces))

    async def CollectFaces(
        self, request: api.CollectFacesRequest
    ) -> AsyncIterator[api.CollectFacesResponse]:
        detector = await self.detector()
        async with open_footage(RemoteFile(self._bus, request.upload)) as footage:
            tracks = faces_by_track(detector, footage.frames)
            while faces := await footage.run(lambda: next(tracks, None)):
                yield api.CollectFacesResponse(faces=map(pack_face, faces))

    async def TryCamera(self, request: api.TryCameraRequest) -> api.TryCameraResponse:
        detector, smallest = await self.detector(), self._settings.smallest_face
        findings = await try_camera(request.camera, request.seconds, detector, smallest)
        return api.TryCameraResponse(findings=findings)

    async def TakePicture(self, request: api.TakePictureRequest) -> api.TakePictureResponse:
        taken = await self._pictures.take(request.camera, await self.detector())
        return api.TakePictureResponse(taken=taken)


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    extractor = Extractor(bus, settings)
    endpoint = Endpoint(api, "ExtractorService", extractor, capacity=32)

    async def run_cameras() -> None:
        await Leasing(bus, settings, await extractor.detector(), extractor.recognizers).run()

    yield Service([endpoint], background_tasks=[run_cameras], prepare=extractor.detector)
