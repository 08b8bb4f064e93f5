"""The stored faces of passers-by."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.identifiers import clean_text
from stillwatch.limits import MOST_CALIBRATION_FACES
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.calibration import calibration_faces, generations
from stillwatch.registry.tables.retention import calibration_erasures
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import CalibrationFace, Face

PAGE_FACES = 200
stored = calibration_faces.c


class CalibrationFaces(Store):
    @writing
    def WriteCalibrationFaces(
        self, db: Connection, request: api.WriteCalibrationFacesRequest
    ) -> api.WriteCalibrationFacesResponse:
        new = {
            _face_digest(clean_text(each.camera, "camera"), each.face.jpeg): each
            for each in request.faces
        }
        for digest in db.scalars(sql.select(stored.digest).where(stored.digest.in_(new))).all():
            del new[digest]
        rows = [
            {
                "digest": digest,
                "camera": clean_text(each.camera, "camera"),
                # A folder's name may be a person's, and only sameness matters.
                "group": _digest(each.group.encode()) if each.group else digest,
                "added": time.time(),
                "face": each.face.SerializeToString(),
            }
            for digest, each in new.items()
        ]
        if rows:
            db.execute(sql.insert(calibration_faces), rows)
            db.execute(sql.update(generations).values(outdated=True))
            _trim(db)
        return api.WriteCalibrationFacesResponse()

    async def ReadCalibrationFaces(
        self, request: api.ReadCalibrationFacesRequest
    ) -> AsyncIterator[api.ReadCalibrationFacesResponse]:
        after = 0
        while rows := await self._page(after):
            after = rows[-1].number
            yield api.ReadCalibrationFacesResponse(
                faces=[
                    CalibrationFace(
                        face=Face.FromString(r.face),
                        group=r.group,
                        camera=r.camera,
                        number=r.number,
                    )
                    for r in rows
                ]
            )

    async def DeleteCalibrationFaces(
        self, request: api.DeleteCalibrationFacesRequest
    ) -> api.DeleteCalibrationFacesResponse:
        response = await self._delete(request)
        await asyncio.to_thread(self.database.engines.scrub)
        return response

    @writing
    def _delete(
        self, db: Connection, request: api.DeleteCalibrationFacesRequest
    ) -> api.DeleteCalibrationFacesResponse:
        delete = sql.delete(calibration_faces)
        if request.numbers:
            # A build lets go of those that it does not learn from, so it is not outdated by this.
            delete = delete.where(stored.number.in_(request.numbers))
        else:
            one = request.HasField("camera")
            cameras = [clean_text(request.camera, "camera")] if one else [*faces_by_camera(db)]
            delete = delete.where(stored.camera.in_(cameras))
            _note_erasure(db, cameras)
            db.execute(sql.update(generations).values(outdated=True))
        return api.DeleteCalibrationFacesResponse(faces=db.execute(delete).rowcount)

    @reading
    def _page(self, db: Connection, after: int) -> list[Any]:
        query = sql.select(calibration_faces).where(stored.number > after).order_by(stored.number)
        return list(db.execute(query.limit(PAGE_FACES)))


def faces_by_camera(db: Connection) -> dict[str, int]:
    counts = sql.select(stored.camera, sql.func.count().label("faces")).group_by(stored.camera)
    return {row.camera: row.faces for row in db.execute(counts)}


def drop_copies(db: Connection, pictures: Sequence[bytes]) -> None:
    """A photo that someone was enrolled with may have been given for calibration too."""
    digests = [_face_digest(camera, each) for camera in faces_by_camera(db) for each in pictures]
    db.execute(sql.delete(calibration_faces).where(stored.digest.in_(digests)))


def _note_erasure(db: Connection, cameras: Sequence[str]) -> None:
    ledger = calibration_erasures
    db.execute(sql.delete(ledger).where(ledger.c.camera.in_(cameras)))
    for camera in cameras:
        db.execute(sql.insert(ledger).values(camera=camera, erased=time.time()))


def _trim(db: Connection) -> None:
    counts = faces_by_camera(db)
    while (excess := sum(counts.values()) - MOST_CALIBRATION_FACES) > 0:
        camera = max(counts, key=counts.__getitem__)
        oldest = sql.select(stored.number).where(stored.camera == camera).order_by(stored.number)
        delete = sql.delete(calibration_faces).where(stored.number.in_(oldest.limit(excess)))
        counts[camera] -= db.execute(delete).rowcount


def _face_digest(camera: str, picture: bytes) -> str:
    return _digest(camera.encode() + picture)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
