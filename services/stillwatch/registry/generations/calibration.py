"""The stored faces of passers-by.

A rebuild erases faces only in the transaction in which its generation takes over, so one that
fails has erased nothing.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.limits import MAX_CALIBRATION_FACES
from stillwatch.registry.recovery import ledger
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.calibration import calibration_faces, generations
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Face
from stillwatch.validation.identifiers import clean_text

PAGE_FACES = 200
stored = calibration_faces.c
_UPDATE = sql.update(calibration_faces)


class CalibrationFaces(Store):
    @writing
    def WriteCalibrationFaces(
        self, db: Connection, request: api.WriteCalibrationFacesRequest
    ) -> api.WriteCalibrationFacesResponse:
        new = {
            _face_digest(clean_text(each.camera, "camera"), each.face.jpeg): each
            for each in request.faces
        }
        # A face that is given again is stored afresh, rather than erased with the old ones.
        db.execute(sql.delete(calibration_faces).where(stored.digest.in_(new), stored.marked > 0))
        for digest in db.scalars(sql.select(stored.digest).where(stored.digest.in_(new))).all():
            del new[digest]
        rows = [
            {
                "digest": digest,
                "camera": clean_text(each.camera, "camera"),
                # A folder's name may be a person's name, so store only its hash.
                "group": _digest(each.group.encode()) if each.group else digest,
                "added": time.time(),
                "face": each.face.SerializeToString(),
            }
            for digest, each in new.items()
        ]
        if rows:
            db.execute(sql.insert(calibration_faces), rows)
            db.execute(sql.update(generations).values(outdated=True))
            _trim_largest_cameras(db)
        return api.WriteCalibrationFacesResponse()

    async def ReadCalibrationFaces(
        self, request: api.ReadCalibrationFacesRequest
    ) -> AsyncIterator[api.ReadCalibrationFacesResponse]:
        after = 0
        while (page := await self._page(after)).faces:
            after = page.faces[-1].number
            yield page

    async def DeleteCalibrationFaces(
        self, request: api.DeleteCalibrationFacesRequest
    ) -> api.DeleteCalibrationFacesResponse:
        if request.mark_only:
            return await self._mark(request)
        response = await self._delete(request)
        await asyncio.to_thread(self.database.engines.scrub)
        return response

    @writing
    def _delete(
        self, db: Connection, request: api.DeleteCalibrationFacesRequest
    ) -> api.DeleteCalibrationFacesResponse:
        cameras = _cameras(db, request)
        for camera in cameras:
            newest = db.scalar(sql.select(sql.func.max(stored.added)).filter_by(camera=camera))
            # Up to now at least, since an older backup may hold faces that are gone from here.
            ledger.record_calibration_erasure(db, camera, until=max(newest or 0, time.time()))
        db.execute(sql.update(generations).values(outdated=True))
        delete = sql.delete(calibration_faces).where(stored.camera.in_(cameras))
        return api.DeleteCalibrationFacesResponse(faces=db.execute(delete).rowcount)

    @writing
    def _mark(
        self, db: Connection, request: api.DeleteCalibrationFacesRequest
    ) -> api.DeleteCalibrationFacesResponse:
        # Clear the marks left by an earlier command that did not finish.
        db.execute(_UPDATE.where(stored.marked > 0).values(marked=0))
        mark = _UPDATE.where(stored.camera.in_(_cameras(db, request))).values(marked=time.time())
        return api.DeleteCalibrationFacesResponse(faces=db.execute(mark).rowcount)

    @reading
    def _page(self, db: Connection, after: int) -> api.ReadCalibrationFacesResponse:
        query = sql.select(calibration_faces).where(stored.number > after, ~stored.unused)
        page = api.ReadCalibrationFacesResponse()
        for row in db.execute(query.order_by(stored.number).limit(PAGE_FACES)):
            face = Face.FromString(row.face)
            page.faces.add(face=face, group=row.group, camera=row.camera, number=row.number)
        return page


def faces_by_camera(db: Connection) -> dict[str, int]:
    counts = sql.select(stored.camera, sql.func.count().label("faces")).group_by(stored.camera)
    return {row.camera: row.faces for row in db.execute(counts)}


def drop_copies(db: Connection, pictures: Sequence[bytes]) -> None:
    """Delete these enrolled pictures here too, in case they were also given for calibration."""
    digests = [_face_digest(camera, each) for camera in faces_by_camera(db) for each in pictures]
    db.execute(sql.delete(calibration_faces).where(stored.digest.in_(digests)))


def reset_unused(db: Connection, erase_marked: bool) -> None:
    """A new generation starts with all the faces, or all but the marked ones."""
    db.execute(_UPDATE.where(stored.unused).values(unused=False))
    marked = _UPDATE.where(stored.marked > 0)
    db.execute(marked.values(unused=True) if erase_marked else marked.values(marked=0))


def set_unused(db: Connection, numbers: Sequence[int]) -> None:
    db.execute(_UPDATE.where(stored.number.in_(numbers)).values(unused=True))


def erase_unused(db: Connection) -> None:
    """Erase the unused faces. The ledger gets the mark's time, so a restore keeps newer faces."""
    times = sql.select(stored.camera, sql.func.max(stored.marked), sql.func.max(stored.added))
    marked = times.where(stored.unused, stored.marked > 0).group_by(stored.camera)
    for camera, asked, newest in db.execute(marked).all():
        ledger.record_calibration_erasure(db, camera, until=max(asked, newest))
    db.execute(sql.delete(calibration_faces).where(stored.unused))


def _cameras(db: Connection, request: api.DeleteCalibrationFacesRequest) -> list[str]:
    one = request.HasField("camera")
    return [clean_text(request.camera, "camera")] if one else [*faces_by_camera(db)]


def _trim_largest_cameras(db: Connection) -> None:
    counts = faces_by_camera(db)
    while (excess := sum(counts.values()) - MAX_CALIBRATION_FACES) > 0:
        camera = max(counts, key=counts.__getitem__)
        oldest = sql.select(stored.number).where(stored.camera == camera).order_by(stored.number)
        delete = sql.delete(calibration_faces).where(stored.number.in_(oldest.limit(excess)))
        counts[camera] -= db.execute(delete).rowcount


def _face_digest(camera: str, picture: bytes) -> str:
    return _digest(camera.encode() + picture)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
