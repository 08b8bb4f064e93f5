"""People's faces and models, for enrollment and for the shards."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import check_key_watchlists
from stillwatch.errors import OutdatedError
from stillwatch.messages.origins import alert_of
from stillwatch.registry import site
from stillwatch.registry.alerts.confirmed import numbers_of, read_confirmed
from stillwatch.registry.generations.calibration import drop_copies
from stillwatch.registry.people.people import LISTS, PERSON, person_of, write_people
from stillwatch.registry.queries import Queries, find_generation
from stillwatch.registry.storage.database import Database, Store, reading, writing
from stillwatch.registry.storage.engines import request_rewrite
from stillwatch.registry.tables.alerts import confirmed_faces
from stillwatch.registry.tables.people import (
    changes,
    faces,
    learned_models,
    memberships,
    models,
    people,
    watchlists,
)
from stillwatch.registry.tables.retention import erasures
from stillwatch.v1 import records_pb2 as api
from stillwatch.v1.internal_pb2 import Face
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.validation.identifiers import person_key

MAX_PAGE_BYTES = 8 * 2**20
MAX_PAGE_PEOPLE = 10_000


class Records(Store):
    def __init__(self, database: Database, queries: Queries) -> None:
        super().__init__(database)
        self._queries = queries

    @reading
    def ReadRecords(
        self, db: Connection, request: api.ReadRecordsRequest
    ) -> api.ReadRecordsResponse:
        query = self._queries.prepare(db, PrepareQueryRequest())
        keys = [person_key(each) for each in request.person_ids]
        records = read_whole_records(db, keys, query.snapshot.generation)
        return api.ReadRecordsResponse(query=query, records=records)

    async def WriteRecords(self, request: api.WriteRecordsRequest) -> api.WriteRecordsResponse:
        response = await self._write(request)
        if request.erases:
            await asyncio.to_thread(self.database.engines.scrub)
        return response

    @writing
    def _write(self, db: Connection, request: api.WriteRecordsRequest) -> api.WriteRecordsResponse:
        records = {person_key(each.person.person_id): each for each in request.records}
        check_active(db, request.generation)
        if len(unchanged(db, request.records)) < len(records):
            raise OutdatedError("someone else changed the same person at the same time")
        lists = sql.select(memberships.c.watchlist_id).where(memberships.c.key.in_(records))
        check_key_watchlists(db.scalars(lists.distinct()).all())
        write_people(db, [record.person for record in request.records])
        if request.erases:
            _erase_dropped_faces(db, records)
        if known := {key: record for key, record in records.items() if record.revision}:
            for table in (faces, models, learned_models):
                db.execute(sql.delete(table).where(table.c.key.in_(known)))
            kept = [alert_of(face) for each in known.values() for face in each.confirmed_faces]
            dropped = confirmed_faces.c.number.not_in(numbers_of(db, kept))
            db.execute(sql.delete(confirmed_faces).where(confirmed_faces.c.key.in_(known), dropped))
        stored = [
            {
                "key": key,
                "position": position,
                "origin": face.origin.hex(),
                "face": face.SerializeToString(),
            }
            for key, record in records.items()
            for position, face in enumerate(record.faces)
        ]
        if stored:
            db.execute(sql.insert(faces), stored)
        write_models(db, request.generation, [each for each in request.records if each.faces])
        written = map(person_of, db.execute(PERSON.where(people.c.key.in_(records))))
        return api.WriteRecordsResponse(people=written, snapshot=self._queries.snapshot(db))

    @reading
    def ReadChanges(
        self, db: Connection, request: api.ReadChangesRequest
    ) -> api.ReadChangesResponse:
        """The caller's scope does not apply here, because a shard serves every key's searches."""
        # Read the revision first, so that the last page holds every change up to it.
        now = site.snapshot(db)
        active = request.generation == now.generation
        end = now.revision if active else find_generation(db, request.generation).fitted_revision
        enrolled, learned = (
            (table.c.key == changes.c.key) & (table.c.generation == request.generation)
            for table in (models, learned_models)
        )
        query = (
            sql.select(
                changes.c.key,
                changes.c.revision,
                people.c.person_id,
                people.c.name,
                people.c.expires,
                people.c.unlisted,
                LISTS,
                sql.func.coalesce(learned_models.c.model, models.c.model).label("model"),
            )
            .outerjoin(people, people.c.key == changes.c.key)
            .outerjoin(models, enrolled)
            .outerjoin(learned_models, learned)
            .where(changes.c.revision > request.after_revision)
            .where(changes.c.key % request.shards == request.shard)
            .order_by(changes.c.revision)
        )
        if not active:
            query = query.where(changes.c.revision <= end)
        one_model = sql.select(sql.func.length(models.c.model))
        one_model = one_model.where(models.c.generation == request.generation)
        size = min(MAX_PAGE_BYTES // (db.scalar(one_model.limit(1)) or 1) + 1, MAX_PAGE_PEOPLE)
        rows = db.execute(query.limit(size)).all()
        # Check this after the read: a generation that was replaced meanwhile has lost its models.
        find_generation(db, request.generation)
        kept = [row for row in rows if row.model is not None and not row.unlisted]
        removed = [row.key for row in rows if row.model is None or row.unlisted]
        if not active and len(rows) < size:
            removed += _erased_after(db, end, request)
        reached = rows[-1].revision if rows else 0
        return api.ReadChangesResponse(
            person_ids=[row.person_id for row in kept],
            names=[row.name for row in kept],
            models=[row.model for row in kept],
            watchlists=[row.lists for row in kept],
            expires=[row.expires for row in kept],
            removed_keys=removed,
            revision=reached if len(rows) == size else max(reached, end),
            epoch=now.epoch,
            more=len(rows) == size,
            renamed_revision=db.scalar(sql.select(sql.func.max(watchlists.c.renamed_revision))),
        )


def read_records(db: Connection, keys: Sequence[int]) -> list[api.Record]:
    """People with their faces and all their lists, whatever the caller's scope, but no models."""
    query = PERSON.add_columns(changes.c.revision).join(changes, changes.c.key == people.c.key)
    records = {}
    for row in db.execute(query.where(people.c.key.in_(keys)).order_by(changes.c.revision)):
        records[row.key] = api.Record(person=person_of(row), revision=row.revision)
        records[row.key].person.watchlists[:] = sorted(row.lists.split("\n"))
    if records:
        stored = sql.select(faces.c.key, faces.c.face).where(faces.c.key.in_(records))
        for key, face in db.execute(stored.order_by(faces.c.key, faces.c.position)):
            records[key].faces.append(Face.FromString(face))
    return list(records.values())


def read_whole_records(db: Connection, keys: Sequence[int], generation: int) -> list[api.Record]:
    """Like `read_records`, plus each enrolled model and the faces of confirmed alerts."""
    records = {person_key(each.person.person_id): each for each in read_records(db, keys)}
    if records:
        fitted = sql.select(models).where(models.c.generation == generation)
        for row in db.execute(fitted.where(models.c.key.in_(records))):
            records[row.key].model = row.model
        for key, confirmed in read_confirmed(db, records).items():
            records[key].confirmed_faces.extend(confirmed)
        if any(bool(each.faces) != bool(each.model) for each in records.values()):
            raise OutdatedError("the site changed while a person was being read")
    return list(records.values())


def unchanged(db: Connection, records: Sequence[api.Record]) -> list[api.Record]:
    """The records whose people are as they were when read."""
    by_key = {person_key(record.person.person_id): record for record in records}
    query = sql.select(changes).join(people, people.c.key == changes.c.key)
    revisions = {row.key: row.revision for row in db.execute(query.where(people.c.key.in_(by_key)))}
    return [record for key, record in by_key.items() if record.revision == revisions.get(key, 0)]


def write_models(db: Connection, generation: int, records: Sequence[api.Record]) -> None:
    rows = [
        {"key": person_key(each.person.person_id), "generation": generation, "model": each.model}
        for each in records
    ]
    if rows:
        db.execute(sql.insert(models), rows)


def _erased_after(db: Connection, revision: int, request: api.ReadChangesRequest) -> Sequence[int]:
    """People erased since `revision`. Shards must drop them even while a rebuild is stalled."""
    erased = sql.select(changes.c.key).join(erasures, erasures.c.key == changes.c.key)
    of_shard = changes.c.key % request.shards == request.shard
    return db.scalars(erased.where(changes.c.revision > revision, of_shard)).all()


def _erase_dropped_faces(db: Connection, records: dict[int, api.Record]) -> None:
    stored = db.scalars(sql.select(faces.c.face).where(faces.c.key.in_(records)))
    kept = {face.jpeg for record in records.values() for face in record.faces}
    drop_copies(db, list({Face.FromString(face).jpeg for face in stored} - kept))
    request_rewrite(db)


def check_active(db: Connection, generation: int) -> None:
    if site.snapshot(db).generation != generation:
        raise OutdatedError("a new generation took over during the call")
