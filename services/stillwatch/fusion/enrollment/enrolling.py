"""Changing people's faces, and committing them with their models."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from stillwatch.arrays import Arrays
from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.bus.streams import failure_of
from stillwatch.bus.tasks import gather
from stillwatch.errors import (
    TRANSIENT,
    AlreadyExistsError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    NotReadyError,
)
from stillwatch.fusion.enrollment.learning import Learner
from stillwatch.fusion.enrollment.revising import Results, revise, set_faces
from stillwatch.fusion.enrollment.verification import Verifier
from stillwatch.fusion.scatter import Scatter
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.messages.origins import face_id
from stillwatch.messages.wire import pack_match, unpack_model
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.fitting_pb2 import NewFaces
from stillwatch.v1.internal_pb2 import Query, Snapshot
from stillwatch.v1.people_pb2 import Person
from stillwatch.v1.records_pb2 import ReadRecordsRequest, Record, WriteRecordsRequest
from stillwatch.v1.records_pb2_grpc import RecordServiceStub
from stillwatch.v1.types_pb2 import Match

REFUSALS = (AlreadyExistsError, ForbiddenError, InvalidInputError, NotFoundError, NotReadyError)
"""These fail one enrollment, and not its batch."""

log = logging.getLogger(__name__)


class Enroller:
    def __init__(
        self, bus: Bus, recognizers: RecognizerCache, scatter: Scatter, matcher: Matcher
    ) -> None:
        self._registry = RecordServiceStub(bus.channel())
        self._recognizers = recognizers
        self._scatter = scatter
        self._matcher = matcher
        self.learner = Learner(bus, self._verifier_at)

    async def enroll(self, enrollments: Sequence[NewFaces]) -> Results:
        """A result for each file, or one for an enrollment with no file."""
        ids = [each.person.person_id for each in enrollments]
        found = await self._registry.ReadRecords(ReadRecordsRequest(person_ids=ids))
        before = defaultdict(Record, {each.person.person_id: each for each in found.records})
        verifier = await self._verifier_at(found.query.snapshot)
        records = {person_id: before[person_id] for person_id in ids}
        results: list[Results] = [[] for _ in ids]

        async def revise_in_turn(person_id: str) -> None:
            for at in (at for at, each in enumerate(ids) if each == person_id):
                record, new = records[person_id], enrollments[at]
                try:
                    records[person_id], results[at] = await revise(verifier, record, new)
                except REFUSALS as error:
                    refusal = api.BulkEnrollResponse(failure=failure_of(error))
                    results[at] = [refusal] * max(len(new.files), 1)

        await gather(map(revise_in_turn, list(records)))
        changed = {id_: record for id_, record in records.items() if record != before[id_]}
        features = await self._commit(found.query, changed) if changed else {}
        look_alikes = await self._look_alikes(found.query, changed, features) if features else {}
        for person_id, own in zip(ids, results, strict=True):
            record = records[person_id]
            for result in (each.enrollment for each in own if each.HasField("enrollment")):
                result.person.CopyFrom(record.person)
                result.look_alikes.extend(look_alikes.pop(person_id, ()))
                if record.model:
                    model = unpack_model(record.model)
                    result.indistinct = verifier.recognizer.is_indistinct(model)
        return [result for own in results for result in own]

    async def remove_face(self, person_id: str, unwanted: str) -> Person:
        found = await self._registry.ReadRecords(ReadRecordsRequest(person_ids=[person_id]))
        record = found.records[0] if found.records else Record()
        if unwanted not in map(face_id, [*record.faces, *record.confirmed_faces]):
            raise NotFoundError(f"{person_id!r} has no face {unwanted!r}")
        faces = [face for face in record.faces if face_id(face) != unwanted]
        # Faces averaged from a video's frames are removed along with its last ordinary face.
        files = {face.origin for face in faces if not face.averaged}
        confirmed = [face for face in record.confirmed_faces if face_id(face) != unwanted]
        set_faces(record, [face for face in faces if face.origin in files], confirmed)
        await self._commit(found.query, {person_id: record}, erases=True)
        return record.person

    async def _verifier_at(self, snapshot: Snapshot) -> Verifier:
        recognizer = await self._recognizers.get(snapshot.generation)
        return Verifier(self._scatter, self._matcher, snapshot, recognizer)

    async def _commit(
        self, query: Query, records: dict[str, Record], erases: bool = False
    ) -> dict[str, Arrays]:
        """Fit and store the records, and bring them and the query up to date.

        Returns the features of each person's last face.
        """
        generation, features = query.snapshot.generation, {}
        if faces := {id_: record.faces for id_, record in records.items() if record.faces}:
            recognizer = await self._recognizers.get(generation)
            models, last = await self._scatter.fit(query.snapshot, recognizer, [*faces.values()])
            features = dict(zip(faces, last, strict=True))
            for person_id, model in zip(faces, models, strict=True):
                records[person_id].model = model
        written = await self._registry.WriteRecords(
            WriteRecordsRequest(generation=generation, records=records.values(), erases=erases)
        )
        for person in written.people:
            records[person.person_id].person.CopyFrom(person)
        query.snapshot.CopyFrom(written.snapshot)
        if learning := [id_ for id_, record in records.items() if record.confirmed_faces]:
            await self.learner.try_to_catch_up(learning)
        return features

    async def _look_alikes(
        self, query: Query, records: dict[str, Record], features: dict[str, Arrays]
    ) -> dict[str, list[Match]]:
        """Find duplicates. Searching after the commit finds those within the same batch too."""
        probes = [
            Probe([f for f in records[id_].faces if not f.averaged][-1], features=own, known_as=id_)
            for id_, own in features.items()
        ]
        try:
            decisions = await self._matcher(query, probes)
        except TRANSIENT as error:
            # The enrollment is committed already, so a failure here must not fail the call.
            log.warning("look-alikes were not searched for: %s", error)
            return {}
        return {
            person_id: probe.named(map(pack_match, decision.matches))
            for person_id, probe, decision in zip(features, probes, decisions, strict=True)
        }
