"""Reading, watching and exporting alerts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.tasks import start_shared
from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_PAGE_SIZE
from stillwatch.registry import paging
from stillwatch.registry.alerts import alert_csv
from stillwatch.registry.alerts.alert_rows import find_alerts, numbered_alerts
from stillwatch.registry.alerts.alert_search import AlertSearch
from stillwatch.registry.people.names import check_not_renamed
from stillwatch.registry.site import snapshot
from stillwatch.registry.storage.database import Database, Store, reading
from stillwatch.registry.tables.alerts import alert_pictures, alerts
from stillwatch.registry.tables.site import site
from stillwatch.v1 import alerts_pb2 as api

POLL_SECONDS = 0.1
"""How soon a watcher hears of a review, or of an alert that another replica committed."""

WATCH_PAGE = 200


class Alerts(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._committed = asyncio.Event()
        self._polling: asyncio.Task[int] | None = None

    def wake_watchers(self) -> None:
        self._committed.set()

    @reading
    def GetAlert(self, db: Connection, request: api.GetAlertRequest) -> api.GetAlertResponse:
        ((number, alert),) = find_alerts(db, [request.alert_id]).items()
        picture = sql.select(alert_pictures.c.picture).where(alert_pictures.c.number == number)
        return api.GetAlertResponse(alert=alert, picture=db.scalar(picture))

    @reading
    def ListAlerts(self, db: Connection, request: api.ListAlertsRequest) -> api.ListAlertsResponse:
        size = paging.page_size(request.page_size)
        numbers, token = AlertSearch.of(db, request.filter).page(db, size, request.page_token)
        found = numbered_alerts(db, numbers)
        return api.ListAlertsResponse(alerts=found.values(), next_page_token=token)

    async def ExportAlerts(
        self, request: api.ExportAlertsRequest
    ) -> AsyncIterator[api.ExportAlertsResponse]:
        asked = api.ListAlertsRequest(filter=request.filter, page_size=MAX_PAGE_SIZE)
        page = await self.ListAlerts(asked)
        yield api.ExportAlertsResponse(csv=alert_csv.HEADING)
        while page.alerts or page.next_page_token:
            yield api.ExportAlertsResponse(csv=await asyncio.to_thread(alert_csv.rows, page.alerts))
            asked.page_token = page.next_page_token
            page = await self.ListAlerts(asked) if asked.page_token else api.ListAlertsResponse()

    async def WatchAlerts(
        self, request: api.WatchAlertsRequest
    ) -> AsyncIterator[api.WatchAlertsResponse]:
        began = (await self.database.read(snapshot)).revision
        search = await self.database.read(lambda db: AlertSearch.of(db, request.filter))
        newest = await self.database.read(_last_number)
        cursor = paging.token_number(request.cursor) if request.cursor else newest
        if cursor > newest:
            raise InvalidInputError("the cursor is past the last alert, so it is another site's")
        yield api.WatchAlertsResponse(cursor=str(cursor))
        while True:
            if cursor < newest and search.lists:
                await self.database.read(lambda db: check_not_renamed(db, search.lists, began))
            while cursor < newest:
                read = partial(_read_events, search, request.with_reviews, cursor, newest)
                responses, cursor = await self.database.read(read)
                for each in responses:
                    yield each
            # All watchers share one poll, so more watchers add no load on the database.
            if self._polling is None or self._polling.done():
                self._polling = start_shared(self._poll())
            newest = await asyncio.shield(self._polling)

    async def _poll(self) -> int:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._committed.wait(), POLL_SECONDS)
        self._committed.clear()
        return await self.database.read(_last_number)


def _read_events(
    search: AlertSearch, with_reviews: bool, cursor: int, newest: int, db: Connection
) -> tuple[list[api.WatchAlertsResponse], int]:
    """A page of what has happened after the cursor, and the cursor that the page reaches."""
    asked = [(alerts.c.number, search)]
    if with_reviews:
        asked.append((alerts.c.review_number, search.with_any_decision()))
    events = sorted(
        event
        for counter, each_search in asked
        for event in each_search.following(db, counter, cursor, newest, WATCH_PAGE)
    )[:WATCH_PAGE]
    found = numbered_alerts(db, [number for _, number in events])
    responses = [
        api.WatchAlertsResponse(alert=found[number], cursor=str(at), reviewed=at != number)
        for at, number in events
        if number in found
    ]
    return responses, events[-1][0] if len(events) == WATCH_PAGE else newest


def _last_number(db: Connection) -> int:
    return int(db.execute(sql.select(site.c.alert_number)).scalar_one())
