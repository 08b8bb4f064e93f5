"""Assigning the cameras to the extractors whose leases are live."""

from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.messages.timestamps import timestamp
from stillwatch.registry import site
from stillwatch.registry.cameras.cameras import read_cameras
from stillwatch.registry.cluster.balance import balance
from stillwatch.registry.cluster.leases import SECONDS, Leases
from stillwatch.registry.storage.database import Store, locking
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.cameras import camera_leases, cameras
from stillwatch.v1 import leases_pb2 as api

HANDOVER_SECONDS = 5.0
"""A camera that has moved also stays with its old extractor, while the new one hears of it,
connects and waits for a keyframe. What both of them see folds into one alert."""

GRACE_SECONDS = 4.5
"""After an outage, each extractor has this long to renew its lease."""

assigned = camera_leases.c
_HELD = sql.select(assigned.camera_id, assigned.cost, assigned.last_frame).where(
    assigned.extractor == sql.bindparam("extractor")
)
_UPDATE = sql.update(camera_leases).where(assigned.camera_id == sql.bindparam("camera"))


class CameraLeases(Store):
    @locking(Lock.CAMERAS)
    def RenewLeases(
        self, db: Connection, request: api.RenewLeasesRequest
    ) -> api.RenewLeasesResponse:
        caller, running = request.extractor, list(request.running)
        _record_status(db, request)
        leases = Leases(db, "extractor")
        before = set(leases.stored)
        _extend_after_outage(leases)
        leases.heartbeat(caller, request.leaving)
        alive = set(leases.stored)
        # Balancing reads every camera, so while nobody joins or leaves only one extractor does it.
        if alive != before or caller == min(alive, default=caller):
            _assign(db, alive, leases.now)
        moving = (assigned.extractor != "") & (assigned.since > leases.now - HANDOVER_SECONDS)
        own = (assigned.extractor == caller) | (assigned.camera_id.in_(running) & moving)
        rows = db.execute(sql.select(assigned.camera_id, assigned.last_frame).where(own))
        last_frames = {row.camera_id: row.last_frame for row in rows}
        found = read_cameras(db, cameras.c.camera_id.in_(last_frames))
        for name, camera in found.items():
            camera.status.last_frame_time.CopyFrom(timestamp(last_frames[name]))
        return api.RenewLeasesResponse(cameras=found.values(), snapshot=site.snapshot(db))


def _extend_after_outage(leases: Leases) -> None:
    """If every extractor fell silent, the database or the bus probably failed, and not they."""
    last_expiry = max((lease.expires for lease in leases.stored.values()), default=0)
    if last_expiry < leases.now + SECONDS["extractor"] / 2:
        for name, lease in leases.stored.items():
            leases.put(name, lease._replace(expires=leases.now + GRACE_SECONDS))


def _assign(db: Connection, alive: set[str], now: float) -> None:
    unleased = sql.select(cameras.c.camera_id).outerjoin(camera_leases)
    unleased = unleased.where(cameras.c.address != "", assigned.camera_id.is_(None))
    if new := [{"camera_id": name} for name in db.scalars(unleased)]:
        db.execute(sql.insert(camera_leases), new)
    rows = db.execute(sql.select(assigned.camera_id, assigned.extractor, assigned.cost)).all()
    holders = {row.camera_id: row.extractor for row in rows}
    placed = balance(holders, {row.camera_id: row.cost for row in rows}, alive)
    moved = {name: holder for name, holder in placed.items() if holder != holders[name]}
    _update(db, {k: {"extractor": v, "since": now, "status": b""} for k, v in moved.items()})


def _record_status(db: Connection, request: api.RenewLeasesRequest) -> None:
    held = db.execute(_HELD, {"extractor": request.extractor})
    reports = {
        lease.camera_id: {
            "status": status.SerializeToString(),
            "cost": status.cost or lease.cost,
            "last_frame": max(status.last_frame_time.ToMicroseconds() / 1e6, lease.last_frame),
        }
        for lease in held
        if (status := request.running.get(lease.camera_id))
    }
    _update(db, reports)


def _update(db: Connection, changes: dict[str, dict[str, Any]]) -> None:
    if changes:
        db.execute(_UPDATE, [{"camera": name, **values} for name, values in changes.items()])
