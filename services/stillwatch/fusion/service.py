"""Fusion's calls."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.fusion.building import Builder
from stillwatch.fusion.enrolling import Enroller
from stillwatch.fusion.judging import Case, Judge
from stillwatch.fusion.negatives import Negatives
from stillwatch.fusion.scatter import Scatter
from stillwatch.fusion.tracks import Tracks
from stillwatch.generations import Generations
from stillwatch.settings import Settings
from stillwatch.tasks import repeat
from stillwatch.v1 import fitting_pb2
from stillwatch.v1 import fusion_pb2 as api
from stillwatch.vision.models import Models
from stillwatch.wire import pack_result

RESUME_SECONDS = 10.0
"""How often a server looks for a rebuild that a dead replica has left."""


class Fusion:
    def __init__(self, bus: Bus, models: Models) -> None:
        self._generations = Generations(bus, models)
        self._scatter = Scatter(bus)
        self.negatives = Negatives(bus, self._scatter)
        self._judge = Judge(self._generations, self._scatter, self.negatives)
        self._tracks = Tracks(bus, self._judge)
        self._enroller = Enroller(bus, self._generations, self._scatter, self._judge)
        self.builder = Builder(bus, models, self._generations, self._scatter, self._judge)

    async def JudgeFaces(self, request: api.JudgeFacesRequest) -> api.JudgeFacesResponse:
        snapshot, model = request.query.snapshot, b""
        if request.HasField("reference"):
            recognizer = await self._generations.get(snapshot.generation)
            (model,), _ = await self._scatter.fit(snapshot, recognizer, [[request.reference]])
        cases = list(map(Case, request.faces))
        decisions = await self._judge(request.query, cases, model, screening=not model)
        response = api.JudgeFacesResponse(results=map(pack_result, request.faces, decisions))
        for result, case in zip(response.results, cases, strict=True):
            result.suppressed_person_ids.extend(case.suppressed)
        return response

    async def JudgeTracks(self, request: api.JudgeTracksRequest) -> api.JudgeTracksResponse:
        return await self._tracks.judge(request)

    async def EnrollFaces(
        self, request: fitting_pb2.EnrollFacesRequest
    ) -> fitting_pb2.EnrollFacesResponse:
        return fitting_pb2.EnrollFacesResponse(
            results=await self._enroller.enroll(request.enrollments)
        )

    async def StartBuild(self, request: api.StartBuildRequest) -> api.StartBuildResponse:
        await self.builder.start()
        return api.StartBuildResponse()


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    fusion = Fusion(bus, settings.model_files)
    try:
        yield Service(
            [
                Endpoint(api, "FusionService", fusion),
                Endpoint(fitting_pb2, "FittingService", fusion),
            ],
            duties=[
                lambda: repeat(fusion.builder.start, RESUME_SECONDS),
                lambda: repeat(fusion.negatives.drop_idle, RESUME_SECONDS),
            ],
        )
    finally:
        await fusion.builder.jobs.cancel()
