"""The cameras' settings, and the status that their extractors last reported."""

import math
from collections import Counter

import sqlalchemy as sql
from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import Connection

from stillwatch.bus.bus import Bus
from stillwatch.bus.callers import key_watchlists
from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.access.key_scope import shown_lists
from stillwatch.registry.cluster.leases import Leases
from stillwatch.registry.people.people import known_watchlists
from stillwatch.registry.storage.database import Database, Store, locking, reading
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.cameras import camera_leases, camera_watchlists, cameras
from stillwatch.v1 import cameras_pb2 as api
from stillwatch.v1.extractor_pb2 import TakePictureRequest, TryCameraRequest
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.validation.addresses import redacted_address
from stillwatch.validation.identifiers import clean_id
from stillwatch.validation.rates import checked_rate

SETTINGS = ("false_alarm_rate", "address", "watchlists", "region", "rotation", "smallest_face")
SIDES = ("x", "y", "width", "height")
MAX_SMALLEST_FACE = 2000
DEFAULT_TEST_SECONDS, MAX_TEST_SECONDS = 5, 60

Condition = sql.ColumnElement[bool]


class Cameras(Store):
    def __init__(self, database: Database, bus: Bus) -> None:
        super().__init__(database)
        self._extractor = ExtractorServiceStub(bus.channel())

    @locking(Lock.SITE, Lock.CAMERAS)
    def PutCamera(self, db: Connection, request: api.PutCameraRequest) -> api.PutCameraResponse:
        name, fields = clean_id(request.camera.camera_id, "camera"), request.update_mask.paths
        old, wanted = read_cameras(db, _named(name)).get(name), request.camera
        if old and request.only_new:
            raise AlreadyExistsError(f"there is a camera {name!r} already")
        if unknown := set(fields) - set(SETTINGS):
            raise InvalidInputError(f"{min(unknown)!r} is not one of {', '.join(SETTINGS)}")
        if fields:
            wanted = api.Camera(camera_id=name)
            wanted.MergeFrom(old or api.Camera())
            FieldMask(paths=fields).MergeMessage(request.camera, wanted, True, True)
        _store(db, _checked(db, wanted, old), old)
        return api.PutCameraResponse(camera=_for_reply(db, _named(name))[0])

    @locking(Lock.SITE, Lock.CAMERAS)
    def ApplyCameras(
        self, db: Connection, request: api.ApplyCamerasRequest
    ) -> api.ApplyCamerasResponse:
        names = [clean_id(camera.camera_id, "camera") for camera in request.cameras]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InvalidInputError(f"the camera {repeated[0]!r} is declared twice")
        stored, done = read_cameras(db, sql.true()), api.ApplyCamerasResponse()
        for name, declared in zip(names, request.cameras, strict=True):
            old = stored.pop(name, None)
            try:
                new = _checked(db, declared, old)
            except (InvalidInputError, NotFoundError) as error:
                raise type(error)(f"camera {name!r}: {error}") from None
            (done.unchanged if new == old else done.changed if old else done.added).append(name)
            if new != old and not request.dry_run:
                _store(db, new, old)
        done.removed.extend(stored if request.prune else ())
        if not request.dry_run:
            db.execute(sql.delete(cameras).where(cameras.c.camera_id.in_(list(done.removed))))
        return done

    @reading
    def GetCamera(self, db: Connection, request: api.GetCameraRequest) -> api.GetCameraResponse:
        name = _find(db, request.camera_id).camera_id
        return api.GetCameraResponse(camera=_for_reply(db, _named(name))[0])

    @reading
    def ListCameras(
        self, db: Connection, request: api.ListCamerasRequest
    ) -> api.ListCamerasResponse:
        return api.ListCamerasResponse(cameras=_for_reply(db, cameras_within_key_scope()))

    @locking(Lock.SITE, Lock.CAMERAS)
    def RemoveCamera(
        self, db: Connection, request: api.RemoveCameraRequest
    ) -> api.RemoveCameraResponse:
        db.execute(sql.delete(cameras).where(_named(_find(db, request.camera_id).camera_id)))
        return api.RemoveCameraResponse()

    async def TestCamera(self, request: api.TestCameraRequest) -> api.TestCameraResponse:
        if not 0 <= request.seconds <= MAX_TEST_SECONDS:
            raise InvalidInputError(f"a test lasts up to {MAX_TEST_SECONDS} seconds")
        camera = request.camera
        if not camera.address:
            camera = await self._with_stream(camera.camera_id)
        _check_stream(camera)
        trial = TryCameraRequest(camera=camera, seconds=request.seconds or DEFAULT_TEST_SECONDS)
        return (await self._extractor.TryCamera(trial)).findings

    async def GetCameraPicture(
        self, request: api.GetCameraPictureRequest
    ) -> api.GetCameraPictureResponse:
        camera = await self._with_stream(request.camera_id)
        camera.watchlists[:] = shown_lists(camera.watchlists)
        return (await self._extractor.TakePicture(TakePictureRequest(camera=camera))).taken

    async def _with_stream(self, camera_id: str) -> api.Camera:
        camera = await self.database.read(lambda db: _find(db, camera_id))
        if not camera.address:
            raise InvalidInputError(f"the camera {camera.camera_id!r} has no address")
        return camera


def cameras_within_key_scope() -> Condition:
    """Selects the cameras that search everyone, or at least one of the caller's lists."""
    if not (own := key_watchlists()):
        return sql.true()
    lists = camera_watchlists.alias()
    searches = sql.exists().where(lists.c.camera_id == cameras.c.camera_id)
    return ~searches | searches.where(lists.c.watchlist_id.in_(own))


def read_cameras(db: Connection, chosen: Condition) -> dict[str, api.Camera]:
    """The chosen cameras' settings, passwords included, in order of id."""
    rows = sorted(db.execute(sql.select(cameras).where(chosen)), key=lambda row: row.camera_id)
    found = {
        row.camera_id: api.Camera(
            camera_id=row.camera_id,
            false_alarm_rate=row.false_alarm_rate,
            address=row.address,
            region=api.Region(**{s: row._mapping[s] for s in SIDES}) if row.width else None,
            rotation=row.rotation,
            smallest_face=row.smallest_face,
        )
        for row in rows
    }
    for name, watchlist in sorted(
        db.execute(sql.select(camera_watchlists).join(cameras).where(chosen))
    ):
        if name in found:
            found[name].watchlists.append(watchlist)
    return found


def _named(name: str) -> Condition:
    return cameras.c.camera_id == name


def _find(db: Connection, camera_id: str) -> api.Camera:
    name = clean_id(camera_id, "camera")
    if found := read_cameras(db, _named(name) & cameras_within_key_scope()):
        return found[name]
    raise NotFoundError(f"there is no camera {name!r}")


def _for_reply(db: Connection, chosen: Condition) -> list[api.Camera]:
    """The chosen cameras with their status, and without passwords or lists outside the scope."""
    query = sql.select(camera_leases).join(cameras).where(chosen)
    leases, alive = {row.camera_id: row for row in db.execute(query)}, Leases(db, "extractor").live
    found = read_cameras(db, chosen)
    for name, camera in found.items():
        status, lease = camera.status, leases.get(name)
        status.state = api.CAMERA_STATE_WAITING
        if camera.address:
            camera.source = redacted_address(camera.address)
        else:
            status.state = api.CAMERA_STATE_SETTINGS_ONLY
        camera.ClearField("address")
        camera.watchlists[:] = shown_lists(camera.watchlists)
        if lease and lease.extractor in alive:
            status.state, status.extractor = api.CAMERA_STATE_CONNECTING, lease.extractor
            status.MergeFromString(lease.status)
        if lease and lease.last_frame:
            status.last_frame_time.CopyFrom(timestamp(lease.last_frame))
    return list(found.values())


def _checked(db: Connection, given: api.Camera, old: api.Camera | None) -> api.Camera:
    """The settings as they would be stored."""
    camera = api.Camera(
        camera_id=clean_id(given.camera_id, "camera"),
        false_alarm_rate=checked_rate(given.false_alarm_rate),
        address=old.address if old and not given.HasField("address") else given.address,
        watchlists=sorted(set(known_watchlists(db, given.watchlists))),
        region=given.region if given.HasField("region") else None,
        rotation=given.rotation,
        smallest_face=given.smallest_face,
    )
    if "://" in camera.camera_id:
        raise InvalidInputError("a camera's id is shown everywhere, so it cannot be an address")
    _check_stream(camera)
    return camera


def _check_stream(camera: api.Camera) -> None:
    if camera.address:
        redacted_address(camera.address)
    if camera.rotation not in (0, 90, 180, 270):
        raise InvalidInputError(f"the rotation is {camera.rotation}, not 0, 90, 180 or 270")
    if not 0 <= camera.smallest_face <= MAX_SMALLEST_FACE:
        raise InvalidInputError(f"the smallest face is from 0 to {MAX_SMALLEST_FACE} pixels")
    region = camera.region
    if camera.HasField("region") and not all(
        start >= 0 and length > 0 and (start + length < 1 or math.isclose(start + length, 1))
        for start, length in ((region.x, region.width), (region.y, region.height))
    ):
        raise InvalidInputError(
            "a region is x, y, width and height as shares of the picture, and lies within it: "
            "0.5,0,0.5,1 is the right half"
        )


def _store(db: Connection, camera: api.Camera, old: api.Camera | None) -> None:
    name, leases = camera.camera_id, camera_leases.c
    row = {side: getattr(camera.region, side) for side in SIDES} | {
        field: getattr(camera, field) for field in SETTINGS if field in cameras.c
    }
    if old:
        db.execute(sql.update(cameras).where(_named(name)).values(row))
    else:
        db.execute(sql.insert(cameras).values(camera_id=name, **row))
    db.execute(sql.delete(camera_watchlists).where(camera_watchlists.c.camera_id == name))
    for watchlist in camera.watchlists:
        db.execute(sql.insert(camera_watchlists).values(camera_id=name, watchlist_id=watchlist))
    if camera.address != (old.address if old else ""):
        db.execute(sql.delete(camera_leases).where(leases.camera_id == name))
