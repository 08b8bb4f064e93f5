"""What a search needs to know: the snapshot and the rate in force."""

import time
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.callers import own_lists
from stillwatch.errors import OutdatedError
from stillwatch.identifiers import clean_text
from stillwatch.rates import checked_rate, within_budget
from stillwatch.registry import site
from stillwatch.registry.storage.database import Database, Store, reading, writing
from stillwatch.registry.tables.calibration import generations
from stillwatch.registry.tables.cameras import cameras, passers_by
from stillwatch.registry.watchlists.people import count_people, find_person, known_watchlists
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Query, Snapshot
from stillwatch.v1.site_pb2 import Generation, Rates
from stillwatch.v1.types_pb2 import Failure, Scope

HOUR = 3600


class Queries(Store):
    def __init__(self, database: Database, settings: Settings, embedded: bool) -> None:
        super().__init__(database)
        self._settings = settings
        self._embedded = embedded

    @reading
    def PrepareQuery(
        self, db: Connection, request: api.PrepareQueryRequest
    ) -> api.PrepareQueryResponse:
        query = self.prepare(db, request)
        listed = count_people(db, query.scope.watchlists) if request.count_people else 0
        return api.PrepareQueryResponse(query=query, people_listed=listed)

    @writing
    def CountPassersBy(
        self, db: Connection, request: api.CountPassersByRequest
    ) -> api.CountPassersByResponse:
        hour, counts = int(time.time() // HOUR), passers_by.c
        db.execute(sql.delete(passers_by).where(counts.hour < hour - 24))
        add = sql.update(passers_by).values(tracks=counts.tracks + request.count)
        if not db.execute(add.where(counts.hour == hour)).rowcount:
            db.execute(sql.insert(passers_by).values(hour=hour, tracks=request.count))
        return api.CountPassersByResponse()

    def rates(self, db: Connection, chosen: sql.ColumnElement[bool]) -> Rates:
        """The site's, and those of the chosen cameras."""
        own = db.execute(sql.select(cameras).where(chosen, cameras.c.false_alarm_rate > 0)).all()
        return Rates(
            site=self._settings.false_alarm_rate,
            live=self._live_rate(db, self._settings.false_alarm_rate),
            daily_false_alerts=self._settings.daily_false_alerts,
            unmatched_tracks_last_day=_passers_by_last_day(db),
            cameras={row.camera_id: self._live_rate(db, row.false_alarm_rate) for row in own},
        )

    def snapshot(self, db: Connection) -> Snapshot:
        snapshot = site.snapshot(db)
        if self._embedded:
            snapshot.shards = 1
        return snapshot

    def prepare(self, db: Connection, request: api.PrepareQueryRequest) -> Query:
        camera = clean_text(request.scope.camera, "camera")
        of_camera = sql.select(cameras.c.false_alarm_rate).where(cameras.c.camera_id == camera)
        rate = (
            checked_rate(request.scope.false_alarm_rate)
            or (db.scalar(of_camera) if camera else 0)
            or self._settings.false_alarm_rate
        )
        return Query(
            scope=Scope(
                watchlists=known_watchlists(db, request.scope.watchlists) or own_lists(),
                false_alarm_rate=self._live_rate(db, rate) if request.live else rate,
                camera=camera,
            ),
            person_id=request.person_id and find_person(db, request.person_id).person_id,
            snapshot=self.snapshot(db),
        )

    def _live_rate(self, db: Connection, rate: float) -> float:
        return within_budget(rate, self._settings.daily_false_alerts, _passers_by_last_day(db))


def find_generation(db: Connection, number: int) -> Any:
    row = db.execute(sql.select(generations).where(generations.c.number == number)).one_or_none()
    if row is None:
        raise OutdatedError(f"generation {number} has been replaced by a newer one")
    return row


def generation_of(row: sql.Row[*tuple[object, ...]]) -> Generation:
    return Generation(
        number=row.number,
        recognizer=row.recognizer,
        options=row.options,
        calibration_faces=row.calibration_faces,
        step=row.step,
        share_done=row.share_done,
        failure=Failure(code=row.failure_code, message=row.failure) if row.failure_code else None,
    )


def _passers_by_last_day(db: Connection) -> int:
    """The oldest hour counts whole, which errs toward a tighter rate."""
    total = sql.select(sql.func.sum(passers_by.c.tracks))
    return db.scalar(total.where(passers_by.c.hour >= int(time.time() // HOUR) - 24)) or 0
