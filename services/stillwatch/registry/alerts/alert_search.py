"""Finding and counting the alerts that a filter asks for, within the caller's reach.

Left to itself, either database reads every alert for some filters: a planner cannot know that a
long watchlist was never seen. So each query here can use one index only, which holds all it needs.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import own_lists
from stillwatch.errors import InvalidInputError
from stillwatch.registry import paging
from stillwatch.registry.access.key_scope import is_on
from stillwatch.registry.people.people import known_watchlists
from stillwatch.registry.tables.alerts import alerts
from stillwatch.registry.tables.people import memberships
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.validation.identifiers import clean_id, person_key

MAX_SIFTED = 20_000
"""How many alerts are checked against watchlists, before their members' are looked up instead."""

_STREAM = ("camera", "decision", "created")

Place = tuple[float, int]
"""An alert's time and number, by which alerts are ordered."""

Terms = list[sql.ColumnElement[bool]]


@dataclass(frozen=True)
class AlertSearch:
    values: dict[str, Any]
    """What columns have to equal."""
    lists: list[str]
    since: float = -math.inf
    until: float = math.inf
    before: Place | None = None
    live_only: bool = False

    @classmethod
    def of(cls, db: Connection, wanted: api.AlertFilter, live_only: bool = False) -> Self:
        values: dict[str, Any] = {}
        if wanted.person_id:
            values["key"] = person_key(clean_id(wanted.person_id))
        if wanted.sighting_id:
            values["sighting_id"] = clean_id(wanted.sighting_id, "sighting id")
        if wanted.camera:
            values["camera"] = clean_id(wanted.camera, "camera")
        if wanted.HasField("decision"):
            values["decision"] = checked_decision(wanted.decision)
        lists = known_watchlists(db, [wanted.watchlist] if wanted.watchlist else [])
        since = wanted.since.ToMicroseconds() / 1e6 if wanted.HasField("since") else -math.inf
        until = wanted.until.ToMicroseconds() / 1e6 if wanted.HasField("until") else math.inf
        return cls(values, lists or own_lists(), since, until, live_only=live_only)

    def whatever_decided(self) -> Self:
        return replace(self, values={n: v for n, v in self.values.items() if n != "decision"})

    def page(self, db: Connection, size: int, token: str) -> tuple[list[int], str]:
        """The alerts' numbers, newest first, and the next page's token."""
        search = replace(self, before=paging.token_place(token)) if token else self
        places = search._newest(db, size + 1)
        token = paging.place_token(*places[-2]) if len(places) > size else ""
        return [number for _, number in places[:size]], token

    def following(
        self, db: Connection, counter: sql.Column[int], after: int, last: int, size: int
    ) -> list[tuple[int, int]]:
        """The counter and the number of the first alerts whose counter is in that range."""
        query = sql.select(counter, alerts.c.number).where(counter.between(after + 1, last))
        rows = db.execute(query.where(*self._terms(), self._listed()).order_by(counter).limit(size))
        return [(at, number) for at, number in rows]

    def counts(self, db: Connection) -> dict[int, int]:
        """By decision."""
        streams = self._streams()
        if self.lists and any(each._edge(db, 2 * MAX_SIFTED) for each in streams.values()):
            # Grouping would sort them all first.
            tallies = (sql.func.count().filter(alerts.c.decision == each) for each in streams)
            query = sql.select(*tallies).where(*self._terms("created"), self._of_members())
            return dict(zip(streams, db.execute(query).one(), strict=True))
        count = sql.select(sql.func.count()).select_from(alerts).where(self._listed())
        return {
            decision: db.execute(count.where(*stream._terms(*_STREAM))).scalar_one()
            for decision, stream in streams.items()
        }

    def _newest(self, db: Connection, count: int) -> list[Place]:
        if "sighting_id" in self.values:
            return _places(db, [*self._terms("sighting_id"), self._listed()], count, False)
        if "key" in self.values:
            listed = is_on(sql.literal(self.values["key"], sql.BigInteger), self.lists)
            return _places(db, [*self._terms("key", "created"), listed], count, True)
        found: list[Place] = []
        unfinished = []
        for stream in self._streams().values():
            edge = stream._edge(db, MAX_SIFTED) if self.lists else None
            near = stream if edge is None else replace(stream, since=edge)
            terms = [*near._terms(*_STREAM), self._listed()]
            found = sorted([*found, *_places(db, terms, count, True)], reverse=True)[:count]
            unfinished += [] if edge is None else [edge]
        oldest = found[-1][0] if len(found) == count else self.since
        if all(edge <= oldest for edge in unfinished):
            return found
        terms = [*replace(self, since=oldest)._terms("created"), self._of_members()]
        return _places(db, terms, count, False)

    def _streams(self) -> dict[int, Self]:
        """A search for each decision, whose alerts lie together in an index, in order of time."""
        decisions = (
            [self.values["decision"]] if "decision" in self.values else api.Decision.values()
        )
        return {each: replace(self, values=self.values | {"decision": each}) for each in decisions}

    def _edge(self, db: Connection, count: int) -> float | None:
        """The time of a stream's alert that has so many after it, on any list."""
        query = sql.select(alerts.c.created).where(*self._terms(*_STREAM))
        return db.scalars(query.order_by(alerts.c.created.desc()).offset(count).limit(1)).first()

    def _terms(self, *indexed: str) -> Terms:
        """All but the watchlists. Only the columns named can lead to an index."""
        terms = [_column(name, name in indexed) == value for name, value in self.values.items()]
        created = _column("created", "created" in indexed)
        if self.since > -math.inf:
            terms.append(created >= self.since)
        if self.until < math.inf:
            terms.append(created < self.until)
        if self.before:
            time, number = self.before
            terms += [created <= time, (created < time) | (alerts.c.number < number)]
        if self.live_only:
            terms.append(alerts.c.seen > 0)
        return terms

    def _listed(self) -> sql.ColumnElement[bool]:
        """The watchlists, to be checked for each alert."""
        return is_on(_column("key", False), self.lists)

    def _of_members(self) -> sql.ColumnElement[bool]:
        """The watchlists, to be gone through person by person."""
        members = sql.select(memberships.c.key).where(memberships.c.watchlist_id.in_(self.lists))
        return alerts.c.key.in_(members)


def checked_decision(decision: int) -> int:
    if decision not in api.Decision.values():
        raise InvalidInputError(f"{decision} is not a decision")
    return decision


def _places(db: Connection, terms: Terms, count: int, in_order: bool) -> list[Place]:
    """The newest. `in_order` says that the terms' index has them in order of time."""
    order = _column("created", in_order).desc(), alerts.c.number.desc()
    query = sql.select(alerts.c.created, alerts.c.number).where(*terms).order_by(*order)
    return [(created, number) for created, number in db.execute(query.limit(count))]


def _column(name: str, indexed: bool) -> sql.ColumnElement[Any]:
    """Adding nothing to a column hides it from its indexes."""
    column = alerts.c[name]
    if indexed:
        return column
    return column + sql.literal_column("''" if isinstance(column.type, sql.Text) else "0")
