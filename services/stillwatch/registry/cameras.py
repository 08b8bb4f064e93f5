"""The cameras' settings."""

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import NotFoundError
from stillwatch.identifiers import clean_id
from stillwatch.rates import checked_rate
from stillwatch.registry.database import Store, reading, writing
from stillwatch.registry.tables import cameras
from stillwatch.v1 import cameras_pb2 as api


class Cameras(Store):
    @writing
    def PutCamera(self, db: Connection, request: api.PutCameraRequest) -> api.PutCameraResponse:
        name = clean_id(request.camera.camera_id, "camera")
        rate = checked_rate(request.camera.false_alarm_rate)
        db.execute(sql.delete(cameras).where(cameras.c.camera_id == name))
        db.execute(sql.insert(cameras).values(camera_id=name, false_alarm_rate=rate))
        return api.PutCameraResponse(camera=api.Camera(camera_id=name, false_alarm_rate=rate))

    @reading
    def ListCameras(
        self, db: Connection, request: api.ListCamerasRequest
    ) -> api.ListCamerasResponse:
        rows = db.execute(sql.select(cameras).order_by(cameras.c.camera_id))
        return api.ListCamerasResponse(cameras=[api.Camera(**row._mapping) for row in rows])

    @writing
    def RemoveCamera(
        self, db: Connection, request: api.RemoveCameraRequest
    ) -> api.RemoveCameraResponse:
        name = clean_id(request.camera_id, "camera")
        if not db.execute(sql.delete(cameras).where(cameras.c.camera_id == name)).rowcount:
            raise NotFoundError(f"there is no camera {name!r}")
        return api.RemoveCameraResponse()
