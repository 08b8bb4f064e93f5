"""Wires together fusion's three parts: search, enrollment and rebuilds."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.bus.tasks import repeat
from stillwatch.fusion.enrollment.enrolling import Enroller
from stillwatch.fusion.rebuild.building import Builder
from stillwatch.fusion.rebuild.recall import RecallChecks
from stillwatch.fusion.scatter import Scatter
from stillwatch.fusion.search.matcher import Matcher
from stillwatch.fusion.search.negative_cache import NegativeCache
from stillwatch.fusion.search.service import Searches
from stillwatch.fusion.search.tracks import Tracks
from stillwatch.settings import Settings
from stillwatch.v1 import fitting_pb2
from stillwatch.v1 import fusion_pb2 as api
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.vision.models import Models

RESUME_SECONDS = 10.0
"""How often a server looks for an unfinished rebuild, and for confirmed faces to learn."""


class Fusion:
    def __init__(self, bus: Bus, models: Models, one_off: bool = False) -> None:
        self._one_off = one_off
        recognizers = RecognizerCache(bus, models)
        scatter = Scatter(bus)
        self.negatives = NegativeCache(bus, scatter)
        matcher = Matcher(recognizers, scatter, self.negatives)
        self._recall = RecallChecks(bus, recognizers, matcher)
        self.searches = Searches(matcher, Tracks(bus, matcher), self._before_search)
        self._enroller = Enroller(bus, recognizers, scatter, matcher)
        self.learner = self._enroller.learner
        self.builder = Builder(bus, models, recognizers, Scatter(bus, background=True), matcher)

    async def EnrollFaces(
        self, request: fitting_pb2.EnrollFacesRequest
    ) -> fitting_pb2.EnrollFacesResponse:
        return fitting_pb2.EnrollFacesResponse(
            results=await self._enroller.enroll(request.enrollments)
        )

    async def DropFace(self, request: fitting_pb2.DropFaceRequest) -> fitting_pb2.DropFaceResponse:
        person = await self._enroller.remove_face(request.person_id, request.face_id)
        return fitting_pb2.DropFaceResponse(person=person)

    async def LearnFaces(
        self, request: fitting_pb2.LearnFacesRequest
    ) -> fitting_pb2.LearnFacesResponse:
        await self.learner.catch_up(request.person_ids)
        return fitting_pb2.LearnFacesResponse()

    async def StartBuild(self, request: api.StartBuildRequest) -> api.StartBuildResponse:
        await self.builder.start()
        return api.StartBuildResponse()

    async def _before_search(self, snapshot: Snapshot) -> None:
        """Each of these steps does its work only once for a generation."""
        await self._recall.check_active(snapshot)
        if self._one_off:
            await self.learner.catch_up_once(snapshot.generation)


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    fusion = Fusion(bus, settings.model_files, one_off=settings.private)
    try:
        yield Service(
            [
                Endpoint(api, "FusionService", fusion.searches, fusion),
                Endpoint(fitting_pb2, "FittingService", fusion),
            ],
            background_tasks=[
                lambda: repeat(fusion.builder.start, RESUME_SECONDS),
                lambda: repeat(fusion.learner.catch_up, RESUME_SECONDS),
                lambda: repeat(fusion.negatives.drop_idle, RESUME_SECONDS),
            ],
        )
    finally:
        await fusion.builder.jobs.cancel()
