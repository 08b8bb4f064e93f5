"""Which earlier alert a match belongs with: the same visit to a place, or the same sighting."""

import time
from collections import defaultdict
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.tables.alerts import alerts
from stillwatch.settings import Settings
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED
from stillwatch.v1.registry_pb2 import Visit
from stillwatch.validation.identifiers import person_key

type Row = dict[str, Any]

_OF_PEOPLE = alerts.c.key.in_(sql.bindparam("keys"))
_SINCE = sql.bindparam("since", type_=sql.Double)
_VISITS = sql.select(
    *alerts.c[
        "number", "alert_id", "key", "place", "first_seen", "last_seen", "decision", "reviewed"
    ]
).where((_OF_PEOPLE & (alerts.c.last_seen >= _SINCE)) | alerts.c.alert_id.in_(sql.bindparam("ids")))

_MOMENT = sql.case((alerts.c.seen > 0, alerts.c.seen), else_=alerts.c.created)
_SIGHTINGS = (
    sql.select(alerts.c.key, alerts.c.sighting_id, sql.func.min(_MOMENT), sql.func.max(_MOMENT))
    .where(_OF_PEOPLE, alerts.c.created >= _SINCE)
    .group_by(alerts.c.key, alerts.c.sighting_id)
)


class RecentAlerts:
    """The alerts that some visits may belong with. Two queries read them, for any number."""

    def __init__(self, db: Connection, visits: list[Visit], settings: Settings) -> None:
        self._gap, self._window = settings.visit_gap_seconds, settings.review_window_seconds
        self.by_id: dict[str, Row] = {}
        self._visits = defaultdict[tuple[int, str], list[Row]](list)
        self._sightings = defaultdict[int, dict[str, tuple[float, float]]](dict)
        matches = [visit for visit in visits if visit.alert.person_id]
        keys = [person_key(visit.alert.person_id) for visit in matches]
        since = min((visit.first_seen for visit in matches), default=0) - self._gap
        ids = [visit.alert.alert_id for visit in visits if visit.alert.alert_id]
        for row in db.execute(_VISITS, {"keys": keys, "since": since, "ids": ids}):
            self._index(row._asdict())
        moments = (visit.alert.seen_time.seconds or time.time() for visit in matches)
        # A sighting that reaches into the last window began within the last two.
        since = min(moments, default=0) - 2 * self._window
        for key, sighting_id, first, last in db.execute(_SIGHTINGS, {"keys": keys, "since": since}):
            self._sightings[key][sighting_id] = first, last

    def same_visit(self, key: int, place: str, visit: Visit) -> Row | None:
        found = (
            row
            for row in self._visits[key, place]
            if row["last_seen"] >= visit.first_seen - self._gap
            # A visit that an outage held back may be recorded after a later one.
            and row["first_seen"] <= visit.last_seen + self._gap
            # After a rejection, a new track that was not suppressed may be the real person.
            and (row.get("decision") != DECISION_REJECTED or row["reviewed"] >= visit.first_seen)
        )
        return max(found, key=lambda row: row["number"], default=None)

    def add(self, row: Row) -> None:
        """Put a new alert in the person's latest sighting that then still fits in one window."""
        moment, sightings = row["seen"] or row["created"], self._sightings[row["key"]]
        fitting = (
            (first, last, sighting_id)
            for sighting_id, (first, last) in sightings.items()
            if first > moment - self._window and last < moment + self._window
        )
        first, last, row["sighting_id"] = max(fitting, default=(moment, moment, row["alert_id"]))
        sightings[row["sighting_id"]] = min(first, moment), max(last, moment)
        self._index(row)

    def _index(self, row: Row) -> None:
        self.by_id[row["alert_id"]] = row
        self._visits[row["key"], row["place"]].append(row)
