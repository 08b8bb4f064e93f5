"""Generations, and the leased steps that build the next one."""

import asyncio
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import NotReadyError, OutdatedError
from stillwatch.registry import site, tables
from stillwatch.registry.cluster.leases import Leases
from stillwatch.registry.generations.calibration import (
    erase_unused,
    faces_by_camera,
    reset_unused,
    set_unused,
)
from stillwatch.registry.people.records import read_records, unchanged, write_models
from stillwatch.registry.people.states import still_listed
from stillwatch.registry.queries import find_generation, generation_of
from stillwatch.registry.storage.database import Store, locking, reading
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.calibration import calibration_arrays, generations
from stillwatch.registry.tables.people import changes, faces, models, people
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Array

LEASE_NAME = "next generation"
PEOPLE_PER_STEP = 16
arrays = calibration_arrays.c
HAS_FACE = sql.exists().where(faces.c.key == people.c.key)


class Generations(Store):
    @reading
    def GetGeneration(
        self, db: Connection, request: api.GetGenerationRequest
    ) -> api.GetGenerationResponse:
        names = db.scalars(sql.select(arrays.name).where(arrays.generation == request.generation))
        return api.GetGenerationResponse(
            array_names=names.all(),
            generation=generation_of(find_generation(db, request.generation)),
        )

    @reading
    def ReadArray(self, db: Connection, request: api.ReadArrayRequest) -> api.ReadArrayResponse:
        named = (arrays.generation == request.generation) & (arrays.name == request.name)
        array = db.scalar(sql.select(arrays.array).where(named))
        find_generation(db, request.generation)
        return api.ReadArrayResponse(array=Array.FromString(array))

    @reading
    def SampleRecords(
        self, db: Connection, request: api.SampleRecordsRequest
    ) -> api.SampleRecordsResponse:
        """Keys are hashes of ids, so the lowest are a fair sample, and the same one each time."""
        listed = sql.select(people.c.key).where(still_listed(), HAS_FACE)
        keys = db.scalars(listed.order_by(people.c.key).limit(request.count)).all()
        total = db.scalar(sql.select(sql.func.count()).select_from(listed.subquery()))
        return api.SampleRecordsResponse(records=read_records(db, keys), listed=total or 0)

    @locking(Lock.SITE, Lock.REBUILD)
    def BeginGeneration(
        self, db: Connection, request: api.BeginGenerationRequest
    ) -> api.BeginGenerationResponse:
        last, active = _newest(db), site.snapshot(db).generation
        same = (last.recognizer, last.options) == (request.recognizer, request.options)
        resumable = last.number != active and not last.outdated and not last.failure_code
        if request.erase_marked or not same or not resumable:
            _check_faces_remain(db, active, request)
            reset_unused(db, request.erase_marked)
            db.execute(sql.delete(generations).where(generations.c.number > active))
            Leases(db, "rebuild").release(LEASE_NAME)
            wanted = {"recognizer": request.recognizer, "options": request.options}
            db.execute(sql.insert(generations).values(number=last.number + 1, **wanted))
        return api.BeginGenerationResponse(generation=generation_of(_newest(db)))

    @locking(Lock.REBUILD)
    def LeaseGeneration(
        self, db: Connection, request: api.LeaseGenerationRequest
    ) -> api.LeaseGenerationResponse:
        leases = Leases(db, "rebuild")
        if request.lease.generation:
            row = _held(db, request.lease)
        else:
            row = _newest(db)
            if row.number == site.snapshot(db).generation or row.failure_code or leases.live:
                return api.LeaseGenerationResponse()
        leases.grant(LEASE_NAME, request.lease.holder)
        _update(
            db,
            row.number,
            step=request.step,
            share_done=request.share_done,
            failure_code=request.failure.code,
            failure=request.failure.message,
        )
        return api.LeaseGenerationResponse(generation=generation_of(row), calibrated=row.calibrated)

    async def WriteArray(self, request: api.WriteArrayRequest) -> api.WriteArrayResponse:
        # Only the last call, which marks calibration faces, has to be ordered with erasures.
        locks = [Lock.REBUILD] if request.name else [Lock.SITE, Lock.REBUILD]
        return await self.database.write(lambda db: self._write_array(db, request), *locks)

    def _write_array(
        self, db: Connection, request: api.WriteArrayRequest
    ) -> api.WriteArrayResponse:
        number = _held(db, request.lease).number
        if request.name:
            named = (arrays.generation == number) & (arrays.name == request.name)
            db.execute(sql.delete(calibration_arrays).where(named))
            row = {"name": request.name, "array": request.array.SerializeToString()}
            db.execute(sql.insert(calibration_arrays).values(generation=number, **row))
        else:
            _update(db, number, calibrated=True, calibration_faces=request.calibration_faces)
            set_unused(db, request.unused_faces)
        return api.WriteArrayResponse()

    async def AdvanceGeneration(
        self, request: api.AdvanceGenerationRequest
    ) -> api.AdvanceGenerationResponse:
        response = await self._advance(request)
        if not response.unfitted and not request.in_progress_revision:
            # The switch deleted calibration faces and the old generation's features of them.
            await asyncio.to_thread(self.database.engines.scrub)
        return response

    @locking(Lock.SITE, Lock.REBUILD)
    def _advance(
        self, db: Connection, request: api.AdvanceGenerationRequest
    ) -> api.AdvanceGenerationResponse:
        """Store one step's models, and hand out the next people in order of their last change.

        A person who changes meanwhile gets a new revision, and so is handed out again later.
        """
        row = _held(db, request.lease)
        reached = max([row.fitted_revision, *(record.revision for record in request.fitted)])
        fresh = [record for record in request.fitted if record.revision > row.fitted_revision]
        write_models(db, row.number, unchanged(db, fresh))
        _update(db, row.number, fitted_revision=reached)
        has_model = sql.exists().where(
            models.c.key == changes.c.key, models.c.generation == row.number
        )
        waiting = (
            sql.select(changes.c.key)
            .join(people, people.c.key == changes.c.key)
            .where(changes.c.revision > max(reached, request.in_progress_revision))
            .where(HAS_FACE, ~has_model)
            .order_by(changes.c.revision)
        )
        unfitted = read_records(db, db.scalars(waiting.limit(PEOPLE_PER_STEP)).all())
        if not unfitted and not request.in_progress_revision:
            db.execute(sql.update(tables.site.site).values(generation=row.number))
            db.execute(sql.delete(generations).where(generations.c.number < row.number))
            erase_unused(db)
            _update(db, row.number, step="", share_done=0)
            Leases(db, "rebuild").release(LEASE_NAME)
        share_done = reached / max(site.snapshot(db).revision, 1)
        return api.AdvanceGenerationResponse(unfitted=unfitted, share_done=share_done)


def _check_faces_remain(db: Connection, active: int, request: api.BeginGenerationRequest) -> None:
    """Refuse a rebuild that would lose the calibration, unless the caller intends that.

    New options count as intending it, because the old calibration does not apply to them.
    """
    row = find_generation(db, active)
    new_options = row.recognizer == request.recognizer and row.options != request.options
    intended = request.erase_marked or row.outdated or new_options
    if row.calibration_faces and not intended and not faces_by_camera(db):
        raise NotReadyError(
            "the faces that this site was calibrated on have expired, and a rebuild would lose "
            "what it learned: run `stillwatch calibrate` on passers-by again, or "
            "`stillwatch calibrate --erase --recognizer deep` to do without"
        )


def _newest(db: Connection) -> Any:
    return db.execute(sql.select(generations).order_by(generations.c.number.desc())).first()


def _held(db: Connection, lease: api.Lease) -> Any:
    row = find_generation(db, lease.generation)
    if not Leases(db, "rebuild").is_held_by(LEASE_NAME, lease.holder):
        raise OutdatedError("another replica has taken over the rebuild")
    return row


def _update(db: Connection, number: int, **values: object) -> None:
    db.execute(sql.update(generations).where(generations.c.number == number).values(values))
