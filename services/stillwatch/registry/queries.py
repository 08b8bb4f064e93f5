"""Prepares queries: the site's snapshot, the lists to search and the false-alarm rate in force."""

import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import key_watchlists
from stillwatch.errors import OutdatedError
from stillwatch.messages.wire import unpack_correction
from stillwatch.registry import site
from stillwatch.registry.cameras.cameras import read_cameras
from stillwatch.registry.cameras.measurements import add_scores, camera_rates
from stillwatch.registry.people.people import count_people, find_searched, known_watchlists
from stillwatch.registry.storage.database import Database, Store, locking, reading
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.calibration import generations
from stillwatch.registry.tables.cameras import cameras, passers_by
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Correction, Query, Snapshot
from stillwatch.v1.site_pb2 import Generation, MeasuredRates, Rates
from stillwatch.v1.types_pb2 import Failure, Scope
from stillwatch.validation.identifiers import clean_text
from stillwatch.validation.rates import checked_rate, within_budget

HOUR = 3600

KEPT_HOURS = 100
"""Old hourly counts are dropped by number, not by age, so a wrong clock cannot erase today's."""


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

    @locking(Lock.COUNTS)
    def CountPassersBy(
        self, db: Connection, request: api.CountPassersByRequest
    ) -> api.CountPassersByResponse:
        hour, counts = int(time.time() // HOUR), passers_by.c
        add = sql.update(passers_by).values(tracks=counts.tracks + request.count)
        if not db.execute(add.where(counts.hour == hour)).rowcount:
            db.execute(sql.insert(passers_by).values(hour=hour, tracks=request.count))
            newest = sql.select(counts.hour).order_by(counts.hour.desc()).limit(KEPT_HOURS)
            db.execute(
                sql.delete(passers_by).where(counts.hour.not_in(newest), counts.hour != hour)
            )
        if request.scores:
            add_scores(db, request.camera, request.generation, request.scores)
        return api.CountPassersByResponse()

    def rates(self, db: Connection, chosen: sql.ColumnElement[bool]) -> Rates:
        """The false-alarm rates of the site and of the chosen cameras."""
        settings, passed = self._settings, _passers_by_last_day(db)
        rates = Rates(
            site=settings.false_alarm_rate,
            live=within_budget(settings.false_alarm_rate, settings.daily_false_alerts, passed),
            daily_false_alerts=settings.daily_false_alerts,
            unmatched_tracks_last_day=passed,
        )
        generation = site.snapshot(db).generation
        for camera, (own, correction) in camera_rates(db, chosen, generation).items():
            rate = within_budget(own or rates.site, settings.daily_false_alerts, passed)
            rates.measured[camera].CopyFrom(_measured(rate, correction))
            if own:
                rates.cameras[camera] = rate
        return rates

    def snapshot(self, db: Connection) -> Snapshot:
        snapshot = site.snapshot(db)
        if self._embedded:
            snapshot.shards = 1
        return snapshot

    def prepare(self, db: Connection, request: api.PrepareQueryRequest) -> Query:
        camera = clean_text(request.scope.camera, "camera")
        snapshot, asked = self.snapshot(db), request.scope.watchlists
        known = (
            camera_rates(db, cameras.c.camera_id == camera, snapshot.generation) if camera else {}
        )
        own, correction = known.get(camera, (0, None))
        rate = (
            checked_rate(request.scope.false_alarm_rate) or own or self._settings.false_alarm_rate
        )
        if request.live:
            rate = within_budget(rate, self._settings.daily_false_alerts, _passers_by_last_day(db))
        return Query(
            scope=Scope(
                watchlists=known_watchlists(db, asked) or key_watchlists(),
                false_alarm_rate=rate,
                camera=camera,
            ),
            person_id=request.person_id and find_searched(db, request.person_id).person_id,
            snapshot=snapshot,
            correction=correction,
        )

    def for_cameras(self, db: Connection) -> Callable[[Scope], Query]:
        """Read all the cameras at once, and return a function that gives any one's live query."""
        settings, snapshot, passed = self._settings, self.snapshot(db), _passers_by_last_day(db)
        rates = camera_rates(db, sql.true(), snapshot.generation)
        stored = read_cameras(db, sql.true())

        def query_for(asked: Scope) -> Query:
            own, correction = rates.get(asked.camera, (0, None))
            rate = own or settings.false_alarm_rate
            scope = Scope(
                camera=asked.camera,
                watchlists=stored.get(asked.camera, asked).watchlists,
                false_alarm_rate=within_budget(rate, settings.daily_false_alerts, passed),
            )
            return Query(snapshot=snapshot, scope=scope, correction=correction)

        return query_for


def _measured(rate: float, packed: Correction) -> MeasuredRates:
    correction = unpack_correction(packed)
    nominal, lowest = correction.nominal_rate(rate), correction.lowest_measured_rate
    rates = MeasuredRates(
        set=rate, tracks=round(correction.tracks), nominal=nominal, lowest_measured_rate=lowest
    )
    if correction.nominal:
        measured = correction.measured_rate(nominal)
        rates.measured, rates.measured_is_bound = max(measured, lowest), measured < lowest
    if nominal < rate:
        rates.uncorrected = correction.measured_rate(rate)
    return rates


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
    total, hour = sql.select(sql.func.sum(passers_by.c.tracks)), int(time.time() // HOUR)
    # The next hour counts too, since another replica's clock may be a little ahead.
    return db.scalar(total.where(passers_by.c.hour.between(hour - 24, hour + 1))) or 0
