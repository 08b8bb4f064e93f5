"""Adding faces to people, and fitting their models."""

import logging
from collections.abc import Sequence

from stillwatch.arrays import Arrays
from stillwatch.bus.bus import Bus
from stillwatch.bus.flows import failure_of
from stillwatch.callers import check_lists, own_lists
from stillwatch.errors import TRANSIENT, ForbiddenError, InvalidInputError, TooLargeError
from stillwatch.fusion.judging import Case, Judge
from stillwatch.fusion.scatter import Scatter
from stillwatch.generations import Generations
from stillwatch.identifiers import DEFAULT_WATCHLIST
from stillwatch.limits import MOST_FACES_PER_PERSON
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.fitting_pb2 import NewFaces
from stillwatch.v1.internal_pb2 import Query
from stillwatch.v1.records_pb2 import ReadRecordsRequest, Record, WriteRecordsRequest
from stillwatch.v1.records_pb2_grpc import RecordServiceStub
from stillwatch.v1.types_pb2 import Match
from stillwatch.wire import pack_match

log = logging.getLogger(__name__)


class Enroller:
    def __init__(self, bus: Bus, generations: Generations, scatter: Scatter, judge: Judge) -> None:
        self._registry = RecordServiceStub(bus.channel())
        self._generations = generations
        self._scatter = scatter
        self._judge = judge

    async def enroll(self, enrollments: Sequence[NewFaces]) -> list[api.BulkEnrollResponse]:
        ids = [each.person.person_id for each in enrollments]
        found = await self._registry.ReadRecords(ReadRecordsRequest(person_ids=ids))
        records = {record.person.person_id: record for record in found.records}
        results, changed = [], {}
        for person_id, new in zip(ids, enrollments, strict=True):
            try:
                record = _with_faces(records.get(person_id), new)
            except (ForbiddenError, InvalidInputError, TooLargeError) as error:
                results.append(api.BulkEnrollResponse(failure=failure_of(error)))
                continue
            outcome = api.OUTCOME_UNCHANGED
            if record != records.get(person_id):
                outcome = api.OUTCOME_UPDATED if person_id in records else api.OUTCOME_CREATED
                records[person_id] = changed[person_id] = record
            results.append(api.BulkEnrollResponse(enrollment=api.EnrollResponse(outcome=outcome)))

        look_alikes = await self._commit(found.query, changed) if changed else {}
        for person_id, result in zip(ids, results, strict=True):
            if result.HasField("enrollment"):
                result.enrollment.person.CopyFrom(records[person_id].person)
                result.enrollment.look_alikes.extend(look_alikes.pop(person_id, ()))
        return results

    async def _commit(self, query: Query, records: dict[str, Record]) -> dict[str, list[Match]]:
        """Fit and store the records, update them as stored, and return who looks like each."""
        generation = query.snapshot.generation
        recognizer = await self._generations.get(generation)
        faces = [record.faces for record in records.values()]
        models, features = await self._scatter.fit(query.snapshot, recognizer, faces)
        for record, model in zip(records.values(), models, strict=True):
            record.model = model
        written = await self._registry.WriteRecords(
            WriteRecordsRequest(generation=generation, records=records.values())
        )
        for person in written.people:
            records[person.person_id].person.CopyFrom(person)
        query.snapshot.CopyFrom(written.snapshot)
        return await self._look_alikes(query, records, features)

    async def _look_alikes(
        self, query: Query, records: dict[str, Record], features: list[Arrays]
    ) -> dict[str, list[Match]]:
        """Searched after the commit, so that two ids for one face in the same batch are noticed."""
        cases = [
            Case(
                [face for face in record.faces if not face.averaged][-1], features=own, known_as=id_
            )
            for (id_, record), own in zip(records.items(), features, strict=True)
        ]
        try:
            decisions = await self._judge(query, cases)
        except TRANSIENT as error:
            # The enrollment is committed, and must not be reported as failed over a notice.
            log.warning("look-alikes were not searched for: %s", error)
            return {}
        return {
            person_id: [pack_match(match) for match in decision.matches]
            for person_id, decision in zip(records, decisions, strict=True)
        }


def _lists_of(enrollee: api.Enrollee, before: Sequence[str]) -> list[str]:
    """The registry guards a limited key's reach too, but would fail the whole batch."""
    own, lists = own_lists(), sorted({*before, *enrollee.watchlists})
    check_lists(lists, f"enrolling {enrollee.person_id!r}")
    if not lists and len(own) > 1:
        raise InvalidInputError(
            f"this key is limited to the watchlists {', '.join(own)}: "
            "say which of them a new person goes on"
        )
    return lists or own or [DEFAULT_WATCHLIST]


def _with_faces(before: Record | None, new: NewFaces) -> Record:
    record, enrollee = Record(), new.person
    if before:
        record.CopyFrom(before)
    person = record.person
    person.person_id, person.name = enrollee.person_id, enrollee.name or person.name
    person.watchlists[:] = _lists_of(enrollee, person.watchlists)
    person.reason = enrollee.reason or person.reason
    if enrollee.HasField("expire_time"):
        person.expire_time.CopyFrom(enrollee.expire_time)
    origins = {face.origin for face in new.faces}
    kept = [face for face in record.faces if face.origin in origins or not enrollee.replace]
    known = {face.origin for face in kept}
    del record.faces[:]
    record.faces.extend([*kept, *(face for face in new.faces if face.origin not in known)])
    if len(record.faces) > MOST_FACES_PER_PERSON:
        raise TooLargeError(
            f"a person can have {MOST_FACES_PER_PERSON} faces, which {person.person_id!r} would "
            "exceed; enroll with `replace` to start afresh"
        )
    return record
