"""Turning matches into alerts: one for each visit of a person to a place."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import own_lists
from stillwatch.registry import site, tables
from stillwatch.registry.access.key_scope import is_on
from stillwatch.registry.alerts.alert_rows import ALERT, read_alerts
from stillwatch.registry.delivery import outbox
from stillwatch.registry.people.names import check_not_renamed
from stillwatch.registry.people.standing import in_force
from stillwatch.registry.storage.database import Database
from stillwatch.registry.storage.group_commit import GroupCommit
from stillwatch.registry.tables.alerts import alert_pictures, alerts, close_matches
from stillwatch.registry.tables.people import people
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED, Alert
from stillwatch.validation.identifiers import person_key

_OF_PERSON = alerts.c.key == sql.bindparam("key")
_SAME_VISIT = sql.select(alerts.c.alert_id).where(
    _OF_PERSON,
    alerts.c.place == sql.bindparam("place"),
    alerts.c.last_seen >= sql.bindparam("visit_after"),
    # A visit that an outage held back may be recorded after a later one.
    alerts.c.first_seen <= sql.bindparam("visit_before"),
    # After a rejection, a new track that the negative did not suppress may be the real person.
    (alerts.c.decision != DECISION_REJECTED) | (alerts.c.reviewed >= sql.bindparam("first_seen")),
)

_MOMENT = sql.case((alerts.c.seen > 0, alerts.c.seen), else_=alerts.c.created)
_SAME_SIGHTING = (
    sql.select(alerts.c.sighting_id)
    .where(_OF_PERSON, alerts.c.created >= sql.bindparam("created_after"))
    .group_by(alerts.c.sighting_id)
    .having(sql.func.min(_MOMENT) > sql.bindparam("window_start"))
    .having(sql.func.max(_MOMENT) < sql.bindparam("window_end"))
    .order_by(sql.func.min(_MOMENT).desc())
    .limit(1)
)
"""The person's latest sighting that would still fit in one review window with the new alert."""

_LATEST_VISIT = _SAME_VISIT.order_by(alerts.c.number.desc()).limit(1)
_FIND = sql.select(_LATEST_VISIT.scalar_subquery(), _SAME_SIGHTING.scalar_subquery())
_LENGTHEN = sql.update(alerts).where(
    alerts.c.alert_id == sql.bindparam("id"), alerts.c.last_seen < sql.bindparam("until")
)
_INSERT, _COUNTER = sql.insert(alerts), tables.site.site.c.alert_number


class Visits:
    def __init__(self, database: Database, settings: Settings, notify: Callable[[], None]) -> None:
        self._commits = GroupCommit(database, self._record)
        self._gap_seconds = settings.visit_gap_seconds
        self._window_seconds = settings.review_window_seconds
        self._notify = notify

    async def RecordVisits(self, request: api.RecordVisitsRequest) -> api.RecordVisitsResponse:
        # A key that is limited to some lists sees fewer close matches, so it shares no transaction.
        submit = self._commits.submit_alone if own_lists() else self._commits.submit
        response = api.RecordVisitsResponse(alerts=await submit(request))
        self._notify()
        return response

    def _record(self, db: Connection, requests: list[api.RecordVisitsRequest]) -> list[list[Alert]]:
        """For each visit of each request, its alert: a new one, an earlier one, or an empty one."""
        listed, last_number = _still_listed(db, requests), db.scalars(sql.select(_COUNTER)).one()
        pictures: list[dict[str, Any]] = []

        def record(request: api.RecordVisitsRequest, visit: api.Visit) -> str:
            match, keys, alert_id = visit.alert, listed[tuple(request.watchlists)], None
            if match.person_id and person_key(match.person_id) in keys:
                row = _new_row(last_number + len(pictures) + 1, request.place, visit)
                alert_id, sighting_id = db.execute(_FIND, self._bounds(row)).one()
                if not alert_id:
                    db.execute(_INSERT, row | {"sighting_id": sighting_id or row["alert_id"]})
                    _insert_close_matches(db, row["number"], match, keys)
                    face = {"picture": visit.picture, "outline": visit.outline.SerializeToString()}
                    pictures.append({"number": row["number"], **face})
                    return str(row["alert_id"])
            elif match.person_id:
                check_not_renamed(db, request.watchlists, since_revision=0)
            seen = {"until": visit.last_seen, "last_seen": visit.last_seen}
            db.execute(_LENGTHEN, {"id": alert_id or match.alert_id, **seen})
            return alert_id or ""

        ids = [[record(each, visit) for visit in each.visits] for each in requests]
        found = read_alerts(db, ALERT.where(alerts.c.alert_id.in_(set().union(*ids))))
        if pictures:
            site.count_up(db, _COUNTER, len(pictures))
            db.execute(sql.insert(alert_pictures), pictures)
            outbox.announce_alerts(db, [found[each["number"]] for each in pictures])
        by_id = {alert.alert_id: alert for alert in found.values()}
        return [[by_id.get(alert_id, Alert()) for alert_id in each] for each in ids]

    def _bounds(self, row: dict[str, Any]) -> dict[str, Any]:
        """The parameters with which `_FIND` looks for the visit and the sighting of a new row."""
        moment, window = row["seen"] or row["created"], self._window_seconds
        return {name: row[name] for name in ("key", "place", "first_seen")} | {
            "visit_after": row["first_seen"] - self._gap_seconds,
            "visit_before": row["last_seen"] + self._gap_seconds,
            "window_start": moment - window,
            "window_end": moment + window,
            # A sighting that reaches into the last window began within the last two.
            "created_after": moment - 2 * window,
        }


def _new_row(number: int, place: str, visit: api.Visit) -> dict[str, Any]:
    return {
        "number": number,
        "alert_id": uuid.uuid4().hex,
        "key": person_key(visit.alert.person_id),
        "place": place,
        # The time is stored as precisely as it is shown, so that a filter by it is exact.
        "created": round(time.time(), 6),
        "seen": visit.alert.seen_time.ToMicroseconds() / 1e6,
        **_fields(visit, "first_seen", "last_seen", "lowest_measured_rate"),
        **_fields(visit.alert, "camera", "source", "frame", "seconds", "score", "stranger_rate"),
        **_fields(visit.alert.box, "x", "y", "width", "height"),
    }


def _still_listed(
    db: Connection, requests: list[api.RecordVisitsRequest]
) -> dict[tuple[str, ...], set[int]]:
    """For each choice of lists, which matched people have not left them since the search."""
    matched = defaultdict[tuple[str, ...], set[int]](set)
    for request in requests:
        ids = (m.person_id for v in request.visits for m in (v.alert, *v.alert.close_matches))
        matched[tuple(request.watchlists)].update(map(person_key, ids))
    query = sql.select(key := people.c.key).where(in_force())
    return {
        lists: set(db.scalars(query.where(key.in_(keys), is_on(key, lists))))
        for lists, keys in matched.items()
    }


def _insert_close_matches(db: Connection, number: int, match: Alert, listed: set[int]) -> None:
    others = {person_key(each.person_id): each for each in match.close_matches}
    for key in (others.keys() & listed) - {person_key(match.person_id)}:
        row = {"number": number, "key": key, **_fields(others[key], "score", "stranger_rate")}
        db.execute(sql.insert(close_matches), row)


def _fields(message: object, *names: str) -> dict[str, Any]:
    return {name: getattr(message, name) for name in names}
