"""What each camera has measured of its passers-by, under the active generation."""

import time
from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.matching.measurement import Histograms, TopScores
from stillwatch.messages.wire import pack_correction
from stillwatch.registry import site
from stillwatch.registry.tables.cameras import camera_measurements, cameras
from stillwatch.v1 import internal_pb2

DAY = 86_400

_STORED = camera_measurements.c


def add_scores(
    db: Connection, camera: str, generation: int, scores: Sequence[internal_pb2.TopScores]
) -> None:
    """The scores of a camera that does not exist, or of a replaced generation, are dropped."""
    exists = db.scalar(sql.select(sql.exists().where(cameras.c.camera_id == camera)))
    if not exists or generation != site.snapshot(db).generation:
        return
    own = (_STORED.camera_id == camera) & (_STORED.generation == generation)
    row = db.execute(sql.select(_STORED.updated, _STORED.histograms).where(own)).one_or_none()
    histograms, now = Histograms.from_bytes(row.histograms) if row else Histograms(), time.time()
    if row:
        # One update ages the histograms by a day at most, so a wrong clock cannot wipe them out.
        histograms.age(min(max(now - row.updated, 0) / DAY, 1))
    histograms.add(TopScores(each.best, each.runner_up, each.group) for each in scores)
    values = {
        "updated": now,
        # The correction is computed here, so that a query only has to read it.
        "correction": pack_correction(histograms.correction()).SerializeToString(),
        "histograms": histograms.to_bytes(),
    }
    first = sql.insert(camera_measurements).values(camera_id=camera, generation=generation)
    db.execute(sql.update(camera_measurements).where(own) if row else first, values)


def camera_rates(
    db: Connection, chosen: sql.ColumnElement[bool], generation: int
) -> dict[str, tuple[float, internal_pb2.Correction]]:
    """Each chosen camera's own false-alarm rate, or 0, and its correction."""
    measured = (_STORED.camera_id == cameras.c.camera_id) & (_STORED.generation == generation)
    query = sql.select(cameras.c.camera_id, cameras.c.false_alarm_rate, _STORED.correction)
    rows = db.execute(
        query.select_from(cameras.outerjoin(camera_measurements, measured)).where(chosen)
    )
    return {
        camera: (rate, internal_pb2.Correction.FromString(correction or b""))
        for camera, rate, correction in rows
    }
