"""Sharing the cameras among the extractors that are heard from."""

import time
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry import site
from stillwatch.registry.balance import balance
from stillwatch.registry.cameras import LEASE_SECONDS, read_cameras
from stillwatch.registry.database import Store, writing
from stillwatch.registry.tables import camera_leases, cameras, extractors
from stillwatch.timestamps import timestamp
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
        now, caller = time.time(), request.extractor
        alive = _roll_call(db, request, now)
        unleased = sql.select(cameras.c.camera_id).outerjoin(camera_leases)
        unleased = unleased.where(cameras.c.address != "", camera_leases.c.camera_id.is_(None))
        if new := [{"camera_id": name} for name in db.scalars(unleased)]:
            db.execute(sql.insert(camera_leases), new)
        leases = {row.camera_id: row for row in db.execute(LEASES)}
        _record_status(db, request, leases)

        holders = {name: lease.extractor for name, lease in leases.items()}
        placed = balance(holders, {name: lease.cost for name, lease in leases.items()}, alive)
        moved = {name: holder for name, holder in placed.items() if holder != holders[name]}
        _update(db, {k: {"extractor": v, "since": now, "status": b""} for k, v in moved.items()})

        def is_handing_over(name: str) -> bool:
            lately = name in moved or now - leases[name].since < HANDOVER_SECONDS
            return name in request.running and bool(placed[name]) and lately

        names = [name for name in leases if placed[name] == caller or is_handing_over(name)]
        found = read_cameras(db, cameras.c.camera_id.in_(names))
        for name, camera in found.items():
            camera.status.last_frame_time.CopyFrom(timestamp(leases[name].last_frame))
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


def _record_status(db: Connection, request: api.RenewLeasesRequest, leases: dict[str, Any]) -> None:
    reports = {
        name: {
            "status": status.SerializeToString(),
            "cost": status.cost or lease.cost,
            "last_frame": max(status.last_frame_time.ToMicroseconds() / 1e6, lease.last_frame),
        }
        for name, status in request.running.items()
        if (lease := leases.get(name)) and lease.extractor == request.extractor
    }
    _update(db, reports)


def _update(db: Connection, changes: dict[str, dict[str, Any]]) -> None:
    if changes:
        rows = [{"camera": name, **values} for name, values in changes.items()]
        db.execute(sql.update(camera_leases).where(LEASED_CAMERA), rows)
