"""Fitting people's models again with the faces of their confirmed alerts."""

import logging
from collections.abc import Collection

from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.errors import StillwatchError
from stillwatch.fusion.enrollment.vetting import Vetter
from stillwatch.fusion.scatter import Scatter
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.messages.origins import alert_of
from stillwatch.recognizers.admission import MAX_CONFIRMED_FACE_FMR, MAX_CONFIRMED_FACES
from stillwatch.v1.records_pb2 import ReadUnlearnedRequest, Record, WriteLearnedRequest
from stillwatch.v1.records_pb2_grpc import RecordServiceStub

log = logging.getLogger(__name__)


class Learner:
    def __init__(
        self, bus: Bus, generations: RecognizerCache, scatter: Scatter, judge: Matcher
    ) -> None:
        self._registry = RecordServiceStub(bus.channel())
        self._generations = generations
        self._scatter = scatter
        self._judge = judge
        self._caught_up_in = 0

    async def catch_up_once(self, generation: int) -> None:
        """For a one-off command, which runs no background tasks."""
        if generation != self._caught_up_in:
            self._caught_up_in = generation
            await self.try_to_catch_up()

    async def try_to_catch_up(self, person_ids: Collection[str] = ()) -> None:
        """For calls that must not fail over it. Searches use the enrolled models meanwhile."""
        try:
            await self.catch_up(person_ids)
        except StillwatchError as error:
            log.warning("confirmed faces will be learned later: %s", error)

    async def catch_up(self, person_ids: Collection[str] = ()) -> None:
        """Fit those of these people, or of everyone, whose learned model is missing or behind."""
        request = ReadUnlearnedRequest(person_ids=person_ids)
        while (due := await self._registry.ReadUnlearned(request)).records:
            recognizer = await self._generations.get(due.snapshot.generation)
            vetter = Vetter(self._scatter, self._judge, due.snapshot, recognizer)
            learned = [await _learned(vetter, record) for record in due.records]
            await self._registry.WriteLearned(
                WriteLearnedRequest(
                    generation=due.snapshot.generation,
                    records=learned,
                    passed_over_alert_ids=_alert_ids(due.records) - _alert_ids(learned),
                )
            )


async def _learned(vetter: Vetter, record: Record) -> Record:
    """Each face is compared with the enrolled model, so one confirmed face lets in no other."""
    enrolled = {face.jpeg for face in record.faces}
    offered = {face.jpeg: face for face in record.confirmed_faces if face.jpeg not in enrolled}
    cases = list(map(Probe, offered.values()))
    decisions = await vetter.compare(record.model, cases, MAX_CONFIRMED_FACE_FMR)
    admitted = [case.face for case, each in zip(cases, decisions, strict=True) if each.matches]
    newest = admitted[-MAX_CONFIRMED_FACES:]
    model = await vetter.fit([*record.faces, *newest]) if newest else b""
    return Record(
        person=record.person, revision=record.revision, confirmed_faces=newest, model=model
    )


def _alert_ids(records: Collection[Record]) -> set[str]:
    return {alert_of(face) for record in records for face in record.confirmed_faces}
