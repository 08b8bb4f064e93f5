"""Finding the alerts that a filter asks for, within the caller's reach."""

from dataclasses import dataclass, replace
from typing import Self

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import InvalidInputError
from stillwatch.identifiers import clean_id, person_key
from stillwatch.registry import paging
from stillwatch.registry.people import known_watchlists
from stillwatch.registry.reach import check_lists, is_on, own_lists
from stillwatch.registry.tables.alerts import alerts
from stillwatch.v1 import alerts_pb2 as api


@dataclass(frozen=True)
class Search:
    terms: list[sql.ColumnElement[bool]]
    lists: list[str]
    decision: int | None

    @classmethod
    def of(cls, db: Connection, wanted: api.AlertFilter) -> Self:
        terms, lists = [], own_lists()
        if wanted.person_id:
            terms.append(alerts.c.key == person_key(clean_id(wanted.person_id)))
        if wanted.sighting_id:
            terms.append(alerts.c.sighting_id == clean_id(wanted.sighting_id, "sighting id"))
        if wanted.camera:
            terms.append(alerts.c.camera == clean_id(wanted.camera, "camera"))
        if wanted.watchlist:
            check_lists([clean_id(wanted.watchlist, "watchlist")])
            lists = known_watchlists(db, [wanted.watchlist])
        if wanted.HasField("since"):
            terms.append(alerts.c.created >= wanted.since.ToMicroseconds() / 1e6)
        if wanted.HasField("until"):
            terms.append(alerts.c.created < wanted.until.ToMicroseconds() / 1e6)
        decided = wanted.HasField("decision")
        return cls(terms, lists, checked_decision(wanted.decision) if decided else None)

    def whatever_decided(self) -> Self:
        return replace(self, decision=None)

    def page(self, db: Connection, size: int, token: str) -> tuple[list[int], str]:
        query = sql.select(alerts.c.created, alerts.c.number).where(*self._all())
        if token:
            last = paging.token_place(token)
            query = query.where(sql.tuple_(alerts.c.created, alerts.c.number) < last)
        order = alerts.c.created.desc(), alerts.c.number.desc()
        rows = db.execute(query.order_by(*order).limit(size + 1)).all()
        token = paging.place_token(*rows[-2]) if len(rows) > size else ""
        return [row.number for row in rows[:size]], token

    def following(
        self, db: Connection, counter: sql.Column[int], after: int, last: int, size: int
    ) -> list[tuple[int, int]]:
        query = sql.select(counter, alerts.c.number).where(counter.between(after + 1, last))
        rows = db.execute(query.where(*self._all()).order_by(counter).limit(size))
        return [(at, number) for at, number in rows]

    def counts(self, db: Connection) -> dict[int, int]:
        query = sql.select(alerts.c.decision, sql.func.count()).where(*self._all())
        return dict(db.execute(query.group_by(alerts.c.decision)).all())

    def _all(self) -> list[sql.ColumnElement[bool]]:
        decided = [] if self.decision is None else [alerts.c.decision == self.decision]
        return [*self.terms, *decided, is_on(alerts.c.key, self.lists)]


def checked_decision(decision: int) -> int:
    if decision not in api.Decision.values():
        raise InvalidInputError(f"{decision} is not a decision")
    return decision
