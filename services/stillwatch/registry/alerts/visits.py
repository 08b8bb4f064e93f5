"""Turning matches into alerts: one for each visit of a person to a place."""

import time
import uuid
from collections.abc import Callable

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry import site, tables
from stillwatch.registry.access.key_scope import is_on
from stillwatch.registry.alerts.alert_rows import numbered_alerts
from stillwatch.registry.delivery import outbox
from stillwatch.registry.people.names import check_not_renamed
from stillwatch.registry.people.standing import in_force
from stillwatch.registry.storage.database import Database, Store, writing
from stillwatch.registry.tables.alerts import alert_pictures, alerts, close_matches
from stillwatch.registry.tables.people import people
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED, Alert
from stillwatch.validation.identifiers import person_key


class Visits(Store):
    def __init__(self, database: Database, settings: Settings, notify: Callable[[], None]) -> None:
        super().__init__(database)
        self._gap_seconds = settings.visit_gap_seconds
        self._window_seconds = settings.review_window_seconds
        self._notify = notify

    async def RecordVisits(self, request: api.RecordVisitsRequest) -> api.RecordVisitsResponse:
        response = await self._record(request)
        self._notify()
        return response

    @writing
    def _record(self, db: Connection, request: api.RecordVisitsRequest) -> api.RecordVisitsResponse:
        response = api.RecordVisitsResponse()
        for visit in request.visits:
            alert = Alert()
            if visit.alert.person_id:
                alert = self._alert_for(db, request, visit)
            if alert_id := alert.alert_id or visit.alert.alert_id:
                earlier = (alerts.c.alert_id == alert_id) & (alerts.c.last_seen < visit.last_seen)
                db.execute(sql.update(alerts).where(earlier).values(last_seen=visit.last_seen))
            response.alerts.append(alert)
        return response

    def _alert_for(
        self, db: Connection, request: api.RecordVisitsRequest, visit: api.Visit
    ) -> Alert:
        match, key = visit.alert, person_key(visit.alert.person_id)
        others = {person_key(each.person_id): each for each in match.close_matches}
        # The search may have run on an older revision than this one.
        named = sql.select(people.c.key).where(people.c.key.in_([key, *others]), in_force())
        listed = set(db.scalars(named.where(is_on(people.c.key, request.watchlists))))
        if key not in listed:
            check_not_renamed(db, request.watchlists, since_revision=0)
            return Alert()
        number = db.scalar(
            sql.select(sql.func.max(alerts.c.number)).where(
                alerts.c.key == key,
                alerts.c.place == request.place,
                alerts.c.last_seen >= visit.first_seen - self._gap_seconds,
                # A visit that an outage held back may come after a later one.
                alerts.c.first_seen <= visit.last_seen + self._gap_seconds,
                # A new track that got past the negative may be the real person.
                (alerts.c.decision != DECISION_REJECTED) | (alerts.c.reviewed >= visit.first_seen),
            )
        )
        if number is not None:
            return numbered_alerts(db, [number])[number]
        number = site.count_up(db, tables.site.site.c.alert_number)
        self._insert(db, number, request.place, visit)
        for other in listed - {key}:
            strength = {"score": others[other].score, "stranger_rate": others[other].stranger_rate}
            db.execute(sql.insert(close_matches).values(number=number, key=other, **strength))
        alert = numbered_alerts(db, [number])[number]
        outbox.announce_alert(db, alert)
        return alert

    def _insert(self, db: Connection, number: int, place: str, visit: api.Visit) -> None:
        match, box = visit.alert, visit.alert.box
        key, alert_id = person_key(match.person_id), uuid.uuid4().hex
        # As precise as it is shown, so that a filter by an alert's own time is exact.
        created, seen = round(time.time(), 6), match.seen_time.ToMicroseconds() / 1e6
        row = {
            "number": number,
            "alert_id": alert_id,
            "sighting_id": self._sighting(db, key, seen or created) or alert_id,
            "key": key,
            "place": place,
            "created": created,
            "seen": seen,
            "first_seen": visit.first_seen,
            "last_seen": visit.last_seen,
            "lowest_measured_rate": visit.lowest_measured_rate,
            **{name: getattr(box, name) for name in ("x", "y", "width", "height")},
            **{
                name: getattr(match, name)
                for name in ("camera", "source", "frame", "seconds", "score", "stranger_rate")
            },
        }
        db.execute(sql.insert(alerts), row)
        face = {"picture": visit.picture, "outline": visit.outline.SerializeToString()}
        db.execute(sql.insert(alert_pictures), {"number": number, **face})

    def _sighting(self, db: Connection, key: int, moment: float) -> str | None:
        """The person's sighting that, with this moment, would still fit in one window."""
        window = self._window_seconds
        moments = sql.case((alerts.c.seen > 0, alerts.c.seen), else_=alerts.c.created)
        first, last = sql.func.min(moments), sql.func.max(moments)
        return db.scalars(
            sql.select(alerts.c.sighting_id)
            # A sighting that reaches into the last window began within the last two.
            .where(alerts.c.key == key, alerts.c.created >= moment - 2 * window)
            .group_by(alerts.c.sighting_id)
            .having(first > moment - window, last < moment + window)
            .order_by(first.desc())
            .limit(1)
        ).first()
