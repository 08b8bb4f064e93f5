"""Sharing the cameras among the extractors that are heard from."""

import time
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.messages.timestamps import timestamp
from stillwatch.registry import site
from stillwatch.registry.cameras.cameras import LEASE_SECONDS, read_cameras
from stillwatch.registry.cluster.balance import balance
from stillwatch.registry.storage.database import Store, writing
from stillwatch.registry.tables.cameras import camera_leases, cameras, extractors
from stillwatch.v1 import leases_pb2 as api

HANDOVER_SECONDS = 5.0
"""A camera that has moved also stays with its old extractor, while the new one hears of it,
connects and waits for a keyframe. What both of them see folds into one alert."""

GRACE_SECONDS = 4.5
"""After a silence of all the extractors, each has this long to be heard again."""

LEASES = sql.select(*(column for column in camera_leases.c if column.name != "status"))
LEASED_CAMERA = camera_leases.c.camera_id == sql.bindparam("camera")


class Leases(Store):
    @writing
    def RenewLeases(
        self, db: Connection, request: api.RenewLeasesRequest
    ) -> api.RenewLeasesResponse:
        now, caller, running = time.time(), request.extractor, list(request.running)
        _record_status(db, request)
        before = set(db.scalars(sql.select(extractors.c.extractor)))
        alive = _roll_call(db, request, now)
        # Sharing reads every camera, so in quiet times only one extractor's heartbeats pay for it.
        if alive != before or caller == min(alive, default=caller):
            _share(db, alive, now)
        lease = camera_leases.c
        handed_over = (lease.extractor != "") & (lease.since > now - HANDOVER_SECONDS)
        own = (lease.extractor == caller) | (lease.camera_id.in_(running) & handed_over)
        rows = db.execute(sql.select(lease.camera_id, lease.last_frame).where(own))
        last_frames = {row.camera_id: row.last_frame for row in rows}
        found = read_cameras(db, cameras.c.camera_id.in_(last_frames))
        for name, camera in found.items():
            camera.status.last_frame_time.CopyFrom(timestamp(last_frames[name]))
        return api.RenewLeasesResponse(cameras=found.values(), snapshot=site.snapshot(db))


def _roll_call(db: Connection, request: api.RenewLeasesRequest, now: float) -> set[str]:
    """Note the caller, and return the extractors that are alive."""
    heard = extractors.c.heard
    if (db.scalar(sql.select(sql.func.max(heard))) or 0) < now - LEASE_SECONDS / 2:
        # The fault may have been the database's or the bus's, with every camera still running.
        excused = now - LEASE_SECONDS + GRACE_SECONDS
        db.execute(sql.update(extractors).where(heard < excused).values(heard=excused))
    is_caller = extractors.c.extractor == request.extractor
    db.execute(sql.delete(extractors).where(is_caller | (heard < now - LEASE_SECONDS)))
    if not request.leaving:
        db.execute(sql.insert(extractors).values(extractor=request.extractor, heard=now))
    return set(db.scalars(sql.select(extractors.c.extractor)))


def _share(db: Connection, alive: set[str], now: float) -> None:
    lease = camera_leases.c
    unleased = sql.select(cameras.c.camera_id).outerjoin(camera_leases)
    unleased = unleased.where(cameras.c.address != "", lease.camera_id.is_(None))
    if new := [{"camera_id": name} for name in db.scalars(unleased)]:
        db.execute(sql.insert(camera_leases), new)
    rows = db.execute(sql.select(lease.camera_id, lease.extractor, lease.cost)).all()
    holders = {row.camera_id: row.extractor for row in rows}
    placed = balance(holders, {row.camera_id: row.cost for row in rows}, alive)
    moved = {name: holder for name, holder in placed.items() if holder != holders[name]}
    _update(db, {k: {"extractor": v, "since": now, "status": b""} for k, v in moved.items()})


def _record_status(db: Connection, request: api.RenewLeasesRequest) -> None:
    held = db.execute(LEASES.where(camera_leases.c.extractor == request.extractor))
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
        rows = [{"camera": name, **values} for name, values in changes.items()]
        db.execute(sql.update(camera_leases).where(LEASED_CAMERA), rows)
