"""Fitting people's models again with the faces of their confirmed alerts."""

import logging
from collections.abc import Awaitable, Callable, Collection

from stillwatch.bus.bus import Bus
from stillwatch.errors import StillwatchError
from stillwatch.fusion.enrollment.verification import Verifier
from stillwatch.fusion.search.matcher import Probe
from stillwatch.matching.admission import MAX_CONFIRMED_FACE_FMR, MAX_CONFIRMED_FACES
from stillwatch.messages.origins import alert_of
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.v1.records_pb2 import ReadUnlearnedRequest, Record, WriteLearnedRequest
from stillwatch.v1.records_pb2_grpc import RecordServiceStub

log = logging.getLogger(__name__)


class Learner:
    def __init__(self, bus: Bus, verifier_at: Callable[[Snapshot], Awaitable[Verifier]]) -> None:
        self._registry = RecordServiceStub(bus.channel())
        self._verifier_at = verifier_at
        self._caught_up_generation = 0

    async def catch_up_once(self, generation: int) -> None:
        """Catch up once per generation. A one-off command has no background task to do it."""
        if generation != self._caught_up_generation:
            self._caught_up_generation = generation
            await self.try_to_catch_up()

    async def try_to_catch_up(self, person_ids: Collection[str] = ()) -> None:
        """Catch up, but only log a failure. Searches use the enrolled models until it works."""
        try:
            await self.catch_up(person_ids)
        except StillwatchError as error:
            log.warning("confirmed faces will be learned later: %s", error)

    async def catch_up(self, person_ids: Collection[str] = ()) -> None:
        """Fit those of these people, or of everyone, whose learned model is missing or behind."""
        request = ReadUnlearnedRequest(person_ids=person_ids)
        while (due := await self._registry.ReadUnlearned(request)).records:
            verifier = await self._verifier_at(due.snapshot)
            learned = [await _learned(verifier, record) for record in due.records]
            result = WriteLearnedRequest(generation=due.snapshot.generation, records=learned)
            result.passed_over_alert_ids.extend(_alert_ids(due.records) - _alert_ids(learned))
            await self._registry.WriteLearned(result)


async def _learned(verifier: Verifier, record: Record) -> Record:
    """Verify against the enrolled model only, so a wrongly confirmed face cannot admit others."""
    enrolled = {face.jpeg for face in record.faces}
    candidates = {face.jpeg: face for face in record.confirmed_faces if face.jpeg not in enrolled}
    probes = list(map(Probe, candidates.values()))
    decisions = await verifier.compare(record.model, probes, MAX_CONFIRMED_FACE_FMR)
    admitted = [one.face for one, each in zip(probes, decisions, strict=True) if each.matches]
    newest = admitted[-MAX_CONFIRMED_FACES:]
    model = await verifier.fit([*record.faces, *newest]) if newest else b""
    return Record(
        person=record.person, revision=record.revision, confirmed_faces=newest, model=model
    )


def _alert_ids(records: Collection[Record]) -> set[str]:
    return {alert_of(face) for record in records for face in record.confirmed_faces}
