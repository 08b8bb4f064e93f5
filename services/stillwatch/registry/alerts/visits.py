"""Turning matches into alerts: one for each visit of a person to a place."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import key_watchlists
from stillwatch.registry import site, tables
from stillwatch.registry.access.key_scope import is_on
from stillwatch.registry.alerts.alert_rows import numbered_alerts
from stillwatch.registry.alerts.recent_alerts import RecentAlerts, Row
from stillwatch.registry.delivery import outbox
from stillwatch.registry.people.names import check_not_renamed
from stillwatch.registry.people.states import still_listed
from stillwatch.registry.storage.database import Database
from stillwatch.registry.storage.group_commit import GroupCommit
from stillwatch.registry.tables.alerts import alert_pictures, alerts, close_matches
from stillwatch.registry.tables.people import people
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.validation.identifiers import person_key

_LENGTHEN = sql.update(alerts).where(alerts.c.number == sql.bindparam("alert"))


class Visits:
    def __init__(self, database: Database, settings: Settings, notify: Callable[[], None]) -> None:
        self._commits = GroupCommit(database, self._record)
        self._settings = settings
        self._notify = notify

    async def RecordVisits(self, request: api.RecordVisitsRequest) -> api.RecordVisitsResponse:
        # A key that is limited to some lists sees fewer close matches, so it shares no transaction.
        submit = self._commits.submit_alone if key_watchlists() else self._commits.submit
        response = api.RecordVisitsResponse(alerts=await submit(request))
        self._notify()
        return response

    def _record(self, db: Connection, requests: list[api.RecordVisitsRequest]) -> list[list[Alert]]:
        """For each visit of each request, its alert: a new one, an earlier one, or an empty one."""
        listed, counter = _still_listed(db, requests), tables.site.site.c.alert_number
        recent = RecentAlerts(db, [v for each in requests for v in each.visits], self._settings)
        last_number = db.scalars(sql.select(counter)).one()
        new, pictures, close, lengthened = list[Row](), list[Row](), list[Row](), list[Row]()

        def record(request: api.RecordVisitsRequest, visit: api.Visit) -> int:
            match, keys, row = visit.alert, listed[tuple(request.watchlists)], None
            if match.person_id and (key := person_key(match.person_id)) in keys:
                if not (row := recent.same_visit(key, request.place, visit)):
                    number = last_number + len(new) + 1
                    recent.add(row := _new_row(number, request.place, visit))
                    new.append(row)
                    face = {"picture": visit.picture, "outline": visit.outline.SerializeToString()}
                    pictures.append({"number": number, **face})
                    close.extend(_close_match_rows(number, match, keys))
            elif match.person_id:
                check_not_renamed(db, request.watchlists, since_revision=0)
            ongoing = row or recent.by_id.get(match.alert_id)
            if ongoing and ongoing["last_seen"] < visit.last_seen:
                ongoing["last_seen"] = visit.last_seen
                lengthened.append({"alert": ongoing["number"], "last_seen": visit.last_seen})
            return row["number"] if row else 0

        numbers = [[record(each, visit) for visit in each.visits] for each in requests]
        for table, rows in ((alerts, new), (alert_pictures, pictures), (close_matches, close)):
            if rows:
                db.execute(sql.insert(table), rows)
        if lengthened:
            db.execute(_LENGTHEN, lengthened)
        found = numbered_alerts(db, set().union(*numbers))
        if new:
            site.count_up(db, counter, len(new))
            outbox.announce_alerts(db, [found[row["number"]] for row in new])
        return [[found.get(number, Alert()) for number in each] for each in numbers]


def _new_row(number: int, place: str, visit: api.Visit) -> Row:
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
        for match in (visit.alert for visit in request.visits):
            ids = [match.person_id, *(each.person_id for each in match.close_matches)]
            matched[tuple(request.watchlists)].update(map(person_key, ids))
    query = sql.select(key := people.c.key).where(still_listed())
    return {
        lists: set(db.scalars(query.where(key.in_(keys), is_on(key, lists))))
        for lists, keys in matched.items()
    }


def _close_match_rows(number: int, match: Alert, listed: set[int]) -> list[Row]:
    others = {person_key(each.person_id): each for each in match.close_matches}
    return [
        {"number": number, "key": key, **_fields(others[key], "score", "stranger_rate")}
        for key in (others.keys() & listed) - {person_key(match.person_id)}
    ]


def _fields(message: object, *names: str) -> Row:
    return {name: getattr(message, name) for name in names}
