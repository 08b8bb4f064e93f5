"""Reading and watching alerts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.identifiers import clean_id, person_key
from stillwatch.registry import paging
from stillwatch.registry.database import Database, Store, reading
from stillwatch.registry.people import known_watchlists
from stillwatch.registry.reach import is_on
from stillwatch.registry.tables.alerts import alert_pictures, alerts, close_matches
from stillwatch.registry.tables.people import people
from stillwatch.registry.tables.site import site
from stillwatch.timestamps import timestamp
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.v1.types_pb2 import Box

POLL_SECONDS = 0.1
"""How soon a watcher hears of an alert that another replica committed."""

WATCH_PAGE = 200

ALERT = sql.select(alerts, people.c.person_id, people.c.name).join(people)
_LAST_NUMBER = sql.select(site.c.alert_number)


class Alerts(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._committed = asyncio.Event()
        self._looking: asyncio.Task[int] | None = None

    def wake_watchers(self) -> None:
        self._committed.set()

    @reading
    def GetAlert(self, db: Connection, request: api.GetAlertRequest) -> api.GetAlertResponse:
        alert_id = clean_id(request.alert_id, "alert id")
        for number, alert in read_alerts(db, ALERT.where(alerts.c.alert_id == alert_id)).items():
            picture = sql.select(alert_pictures.c.picture).where(alert_pictures.c.number == number)
            return api.GetAlertResponse(alert=alert, picture=db.scalar(picture))
        raise NotFoundError(f"there is no alert {alert_id!r}")

    @reading
    def ListAlerts(self, db: Connection, request: api.ListAlertsRequest) -> api.ListAlertsResponse:
        size = paging.page_size(request.page_size)
        query = _filtered(db, request.filter).order_by(alerts.c.number.desc())
        if request.page_token:
            query = query.where(alerts.c.number < paging.token_number(request.page_token))
        found = read_alerts(db, query.limit(size + 1))
        return api.ListAlertsResponse(
            alerts=list(found.values())[:size],
            next_page_token=str(list(found)[-2]) if len(found) > size else "",
        )

    async def WatchAlerts(
        self, request: api.WatchAlertsRequest
    ) -> AsyncIterator[api.WatchAlertsResponse]:
        query = await self.database.read(lambda db: _filtered(db, request.filter))
        newest = await self.database.read(_last_number)
        cursor = paging.token_number(request.cursor) if request.cursor else newest
        if cursor > newest:
            raise InvalidInputError("the cursor is past the last alert, so it is another site's")
        yield api.WatchAlertsResponse(cursor=str(cursor))
        while True:
            while cursor < newest:
                unseen = query.where(alerts.c.number.between(cursor + 1, newest))
                found = await self._read(unseen.order_by(alerts.c.number).limit(WATCH_PAGE))
                for number, alert in found.items():
                    yield api.WatchAlertsResponse(alert=alert, cursor=str(number))
                cursor = max(found) if len(found) == WATCH_PAGE else newest
            # One look serves all the watchers, so that many cost the database no more than one.
            if self._looking is None or self._looking.done():
                self._looking = asyncio.create_task(self._look())
                self._looking.add_done_callback(lambda done: done.cancelled() or done.exception())
            newest = await asyncio.shield(self._looking)

    async def _look(self) -> int:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._committed.wait(), POLL_SECONDS)
        self._committed.clear()
        return await self.database.read(_last_number)

    @reading
    def _read(self, db: Connection, query: sql.Select[*tuple[object, ...]]) -> dict[int, api.Alert]:
        return read_alerts(db, query)


def read_alerts(db: Connection, query: sql.Select[*tuple[object, ...]]) -> dict[int, api.Alert]:
    """The alerts of a narrowed ALERT, by number."""
    found = {
        row.number: api.Alert(
            alert_id=row.alert_id,
            person_id=row.person_id,
            name=row.name,
            score=row.score,
            stranger_rate=row.stranger_rate,
            camera=row.camera,
            source=row.source,
            frame=row.frame,
            seconds=row.seconds,
            box=Box(x=row.x, y=row.y, width=row.width, height=row.height),
            create_time=timestamp(row.created),
            seen_time=timestamp(row.seen) if row.seen else None,
        )
        for row in db.execute(query)
    }
    close = close_matches.c
    others = sql.select(
        close.number, close.score, close.stranger_rate, people.c.person_id, people.c.name
    )
    others = others.join(people).where(close.number.in_(found)).order_by(close.score.desc())
    for number, score, rate, person_id, name in db.execute(others):
        match = found[number].close_matches.add(person_id=person_id, name=name)
        match.score, match.stranger_rate = score, rate
    return found


def _last_number(db: Connection) -> int:
    return int(db.execute(_LAST_NUMBER).scalar_one())


def _filtered(db: Connection, wanted: api.AlertFilter) -> sql.Select[*tuple[object, ...]]:
    query = ALERT
    if wanted.person_id:
        query = query.where(alerts.c.key == person_key(clean_id(wanted.person_id)))
    if wanted.camera:
        query = query.where(alerts.c.camera == clean_id(wanted.camera, "camera"))
    if wanted.watchlist:
        query = query.where(is_on(alerts.c.key, known_watchlists(db, [wanted.watchlist])))
    if wanted.HasField("since"):
        query = query.where(alerts.c.created >= wanted.since.ToMicroseconds() / 1e6)
    if wanted.HasField("until"):
        query = query.where(alerts.c.created < wanted.until.ToMicroseconds() / 1e6)
    return query
