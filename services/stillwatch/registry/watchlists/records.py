"""People's faces and models, for enrollment and for the shards."""

from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.callers import check_lists
from stillwatch.errors import OutdatedError
from stillwatch.identifiers import person_key
from stillwatch.registry import site
from stillwatch.registry.matching.queries import Queries, find_generation
from stillwatch.registry.storage.database import Database, Store, reading, writing
from stillwatch.registry.tables.people import changes, faces, memberships, models, people
from stillwatch.registry.tables.retention import erasures
from stillwatch.registry.watchlists.erasure import expire
from stillwatch.registry.watchlists.people import LISTS, PERSON, in_force, person_of, write_people
from stillwatch.v1 import records_pb2 as api
from stillwatch.v1.internal_pb2 import Face
from stillwatch.v1.registry_pb2 import PrepareQueryRequest

MOST_PAGE_BYTES = 8 * 2**20
MOST_PAGE_PEOPLE = 10_000


class Records(Store):
    def __init__(self, database: Database, queries: Queries) -> None:
        super().__init__(database)
        self._queries = queries

    @reading
    def ReadRecords(
        self, db: Connection, request: api.ReadRecordsRequest
    ) -> api.ReadRecordsResponse:
        named = people.c.key.in_([person_key(each) for each in request.person_ids])
        keys = db.scalars(sql.select(people.c.key).where(named, in_force())).all()
        return api.ReadRecordsResponse(
            query=self._queries.prepare(db, PrepareQueryRequest()),
            records=read_records(db, keys),
        )

    @writing
    def WriteRecords(
        self, db: Connection, request: api.WriteRecordsRequest
    ) -> api.WriteRecordsResponse:
        records = {person_key(each.person.person_id): each for each in request.records}
        _check_active(db, request.generation)
        # Whoever takes the id of someone who has just expired inherits nothing of theirs.
        expired = sql.select(people.c.key).where(people.c.key.in_(records), ~in_force())
        expire(db, db.scalars(expired).all())
        if len(unchanged(db, request.records)) < len(records):
            raise OutdatedError("someone else changed the same person at the same time")
        lists = sql.select(memberships.c.watchlist_id).where(memberships.c.key.in_(records))
        check_lists(db.scalars(lists.distinct()).all())
        write_people(db, [record.person for record in request.records])
        for table in (faces, models):
            db.execute(sql.delete(table).where(table.c.key.in_(records)))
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
        db.execute(sql.insert(faces), stored)
        write_models(db, request.generation, request.records)
        written = db.execute(PERSON.where(people.c.key.in_(records)))
        return api.WriteRecordsResponse(
            people=map(person_of, written), snapshot=self._queries.snapshot(db)
        )

    @reading
    def ReadChanges(
        self, db: Connection, request: api.ReadChangesRequest
    ) -> api.ReadChangesResponse:
        """Whoever's search a shard is catching up for, it gets everyone."""
        # Read first: the last page then holds every change up to this revision.
        now = site.snapshot(db)
        end = now.revision
        if request.generation != now.generation:
            end = find_generation(db, request.generation).fitted_revision
        of_generation = (models.c.key == changes.c.key) & (
            models.c.generation == request.generation
        )
        query = (
            sql.select(
                changes.c.key,
                changes.c.revision,
                people.c.person_id,
                people.c.expires,
                LISTS,
                models.c.model,
            )
            .outerjoin(people, people.c.key == changes.c.key)
            .outerjoin(models, of_generation)
            .where(changes.c.revision > request.after_revision)
            .where(changes.c.key % request.shards == request.shard)
            .order_by(changes.c.revision)
        )
        if request.generation != now.generation:
            query = query.where(changes.c.revision <= end)
        one_model = sql.select(sql.func.length(models.c.model)).where(
            models.c.generation == request.generation
        )
        size = min(MOST_PAGE_BYTES // (db.scalar(one_model.limit(1)) or 1) + 1, MOST_PAGE_PEOPLE)
        rows = db.execute(query.limit(size)).all()
        # Checked last: a generation that was replaced meanwhile has lost its models.
        find_generation(db, request.generation)
        kept = [row for row in rows if row.person_id is not None]
        removed = [row.key for row in rows if row.person_id is None]
        if request.generation != now.generation and len(rows) < size:
            removed += _erased_after(db, end, request)
        reached = rows[-1].revision if rows else 0
        return api.ReadChangesResponse(
            person_ids=[row.person_id for row in kept],
            models=[row.model for row in kept],
            watchlists=[row.lists for row in kept],
            expires=[row.expires for row in kept],
            removed_keys=removed,
            revision=reached if len(rows) == size else max(reached, end),
            epoch=now.epoch,
            more=len(rows) == size,
        )


def read_records(db: Connection, keys: Sequence[int]) -> list[api.Record]:
    """Without their models, and with all their lists: these are for the services, not a user."""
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
    """A shard's copy of the next generation must not hold them for as long as its build stalls."""
    erased = sql.select(changes.c.key).join(erasures, erasures.c.key == changes.c.key)
    of_shard = changes.c.key % request.shards == request.shard
    return db.scalars(erased.where(changes.c.revision > revision, of_shard)).all()


def _check_active(db: Connection, generation: int) -> None:
    if site.snapshot(db).generation != generation:
        raise OutdatedError("a new generation took over during the call")
