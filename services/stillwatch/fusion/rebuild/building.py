"""Building the next generation from the stored faces, while the active one goes on screening."""

import asyncio
import logging
import uuid
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

from stillwatch.algorithms.holdout import thinned
from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache, new_recognizer
from stillwatch.bus.streams import failure_of
from stillwatch.bus.tasks import Tasks
from stillwatch.errors import (
    TRANSIENT,
    InvalidInputError,
    NotReadyError,
    OutdatedError,
    StillwatchError,
)
from stillwatch.fusion.rebuild.fitting import Fitter
from stillwatch.fusion.rebuild.recall import RecallChecks
from stillwatch.fusion.scatter import Scatter
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.messages.wire import pack_array, unpack_face
from stillwatch.recognizers.base import CalibrationFace, Recognizer
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import CalibrationFace as StoredFace
from stillwatch.v1.registry_pb2_grpc import (
    CalibrationServiceStub,
    GenerationServiceStub,
    QueryServiceStub,
)
from stillwatch.v1.types_pb2 import Scope
from stillwatch.vision.models import Models

RENEWAL_SECONDS = 0.5

LOOK_ALIKE_RATE = 0.02
"""The FPIR at which listed people are removed from the calibration faces. It is high on purpose:
dropping a stranger's face costs little, but learning a listed person as a stranger costs a lot."""

DO_WITHOUT = "To do without calibration, run `stillwatch calibrate --erase --recognizer deep`"

log = logging.getLogger(__name__)


class Builder:
    def __init__(
        self,
        bus: Bus,
        models: Models,
        recognizers: RecognizerCache,
        scatter: Scatter,
        matcher: Matcher,
    ) -> None:
        self._registry = GenerationServiceStub(bus.channel())
        self._queries = QueryServiceStub(bus.channel())
        self._calibration = CalibrationServiceStub(bus.channel())
        self._models = models
        self._recognizers = recognizers
        self._fitter = Fitter(bus, scatter)
        self._matcher = matcher
        self._recall = RecallChecks(bus, recognizers, matcher)
        self.jobs = Tasks()

    async def start(self) -> None:
        """Take up the unfinished generation, if there is one and nobody holds its lease."""
        claim = api.LeaseGenerationRequest(lease=api.Lease(holder=uuid.uuid4().hex))
        granted = await self._registry.LeaseGeneration(claim)
        if granted.HasField("generation"):
            claim.lease.generation = granted.generation.number
            self.jobs.start(self._build_under_lease(claim, granted))

    async def _build_under_lease(
        self, claim: api.LeaseGenerationRequest, granted: api.LeaseGenerationResponse
    ) -> None:
        """Renew the lease while the build runs. Each renewal sends the progress held in `claim`."""
        work = asyncio.create_task(self._build(claim, granted))
        try:
            while not (await asyncio.wait([work], timeout=RENEWAL_SECONDS))[0]:
                await self._registry.LeaseGeneration(claim)
            work.result()
        except TRANSIENT as error:
            log.info("the rebuild stopped, and resumes if it is still wanted: %s", error)
        except Exception as error:
            if not isinstance(error, StillwatchError):
                log.exception("the rebuild failed")
                error = StillwatchError("the rebuild failed; fusion's log has the cause")
            claim.failure.CopyFrom(failure_of(error))
            with suppress(OutdatedError):
                await self._registry.LeaseGeneration(claim)
        finally:
            work.cancel()

    async def _build(
        self, claim: api.LeaseGenerationRequest, granted: api.LeaseGenerationResponse
    ) -> None:
        if not granted.calibrated:
            await self._calibrate(claim, await new_recognizer(granted.generation, self._models))
        recognizer = await self._recognizers.get(claim.lease.generation)
        claim.step, claim.share_done = "fitting people", 0
        async for share in self._fitter.fit_everyone(claim.lease, recognizer):
            claim.share_done = share

    async def _calibrate(
        self, claim: api.LeaseGenerationRequest, recognizer: Recognizer[Any]
    ) -> None:
        claim.step = "reading calibration faces"
        stored: list[StoredFace] = []
        listed: list[StoredFace] = []
        async for page in self._calibration.ReadCalibrationFaces(api.ReadCalibrationFacesRequest()):
            stored += page.faces
            listed += await self._of_listed_people(list(page.faces))
        needed = thinned(_strangers(stored, listed), recognizer.max_calibration_faces)
        faces = [CalibrationFace(unpack_face(one.face), one.group, one.camera) for one in needed]
        if faces:
            claim.step = "calibrating"
            report = partial(setattr, claim, "share_done")
            try:
                arrays = await asyncio.to_thread(recognizer.calibrate, faces, report)
            except InvalidInputError as error:
                raise InvalidInputError(f"{error}. {DO_WITHOUT}") from None
            recognizer.calibration = arrays
            recognizer.check_calibrated()
            claim.step, claim.share_done = "trying it on stored faces", 0
            await self._recall.check_new(recognizer, faces)
        elif recognizer.needs_calibration:
            raise NotReadyError(
                f"with these options {recognizer.name} cannot run without faces of passers-by. "
                "Give some in the same command: `stillwatch calibrate VIDEO_OR_FOLDER... "
                f"--recognizer {recognizer.name}`, with any --option. {DO_WITHOUT}"
            )
        request = partial(api.WriteArrayRequest, lease=claim.lease)
        for name, array in recognizer.calibration.items():
            await self._registry.WriteArray(request(name=name, array=pack_array(array)))
        # Erase the unused faces, or a listed person's face could stay after they are erased.
        unused = {each.number for each in stored} - {each.number for each in needed}
        await self._registry.WriteArray(request(calibration_faces=len(faces), unused_faces=unused))

    async def _of_listed_people(self, faces: list[StoredFace]) -> list[StoredFace]:
        """The faces that the active generation takes for a listed person."""
        scope = Scope(false_alarm_rate=LOOK_ALIKE_RATE)
        request = api.PrepareQueryRequest(scope=scope, count_people=True)
        prepared = await self._queries.PrepareQuery(request)
        if not prepared.people_listed:
            return []
        try:
            decisions = await self._matcher(prepared.query, [Probe(each.face) for each in faces])
        except NotReadyError:
            # The active generation cannot run, which may be why it is being replaced. Skipping this
            # check is safe, since fitting a person ignores calibration faces that look like them.
            return []
        return [each for each, found in zip(faces, decisions, strict=True) if found.matches]


def _strangers(stored: list[StoredFace], listed: list[StoredFace]) -> list[StoredFace]:
    """Drop the listed people's faces, and any whole track or folder in which most faces matched."""
    sizes, matched = (Counter(each.group for each in faces) for faces in (stored, listed))
    numbers = {each.number for each in listed}
    return [
        each
        for each in stored
        if each.number not in numbers and 2 * matched[each.group] <= sizes[each.group]
    ]
