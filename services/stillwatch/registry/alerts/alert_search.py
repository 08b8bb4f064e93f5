"""Finding and counting the alerts that a filter asks for, within the caller's scope.

For some filters both databases would scan every alert, since a planner cannot know that nobody on
a long watchlist was ever seen. So each query here is written to use exactly one covering index.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import key_watchlists
from stillwatch.errors import InvalidInputError
from stillwatch.registry import paging
from stillwatch.registry.access.key_scope import is_on
from stillwatch.registry.people.people import known_watchlists
from stillwatch.registry.tables.alerts import alerts
from stillwatch.registry.tables.people import memberships
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.validation.identifiers import clean_id, person_key

MAX_SCANNED = 20_000
"""After checking this many alerts against the watchlists, look up each member's alerts instead."""

_PARTITION_INDEX = ("camera", "decision", "created")

Position = tuple[float, int]
"""An alert's time and number, by which alerts are ordered."""

Clauses = list[sql.ColumnElement[bool]]


@dataclass(frozen=True)
class AlertSearch:
    values: dict[str, Any]
    """The value that each of these columns must have."""
    lists: list[str]
    since: float = -math.inf
    until: float = math.inf
    before: Position | None = None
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
        return cls(values, lists or key_watchlists(), since, until, live_only=live_only)

    def with_any_decision(self) -> Self:
        return replace(self, values={n: v for n, v in self.values.items() if n != "decision"})

    def page(self, db: Connection, size: int, token: str) -> tuple[list[int], str]:
        """The alerts' numbers, newest first, and the next page's token."""
        search = replace(self, before=paging.token_position(token)) if token else self
        positions = search._newest(db, size + 1)
        token = paging.position_token(*positions[-2]) if len(positions) > size else ""
        return [number for _, number in positions[:size]], token

    def following(
        self, db: Connection, counter: sql.Column[int], after: int, last: int, size: int
    ) -> list[tuple[int, int]]:
        """(counter, number) of the first alerts whose counter is past `after`, up to `last`."""
        query = sql.select(counter, alerts.c.number).where(counter.between(after + 1, last))
        query = query.where(*self._clauses(), self._on_lists()).order_by(counter).limit(size)
        return [(at, number) for at, number in db.execute(query)]

    def counts(self, db: Connection) -> dict[int, int]:
        """How many alerts match, by decision."""
        partitions = self._partitions()
        if self.lists and any(each._cutoff(db, 2 * MAX_SCANNED) for each in partitions.values()):
            # GROUP BY would sort all the rows first.
            tallies = (sql.func.count().filter(alerts.c.decision == each) for each in partitions)
            query = sql.select(*tallies).where(*self._clauses("created"), self._of_members())
            return dict(zip(partitions, db.execute(query).one(), strict=True))
        count = sql.select(sql.func.count()).select_from(alerts).where(self._on_lists())
        return {
            decision: db.execute(count.where(*partition._clauses(*_PARTITION_INDEX))).scalar_one()
            for decision, partition in partitions.items()
        }

    def _newest(self, db: Connection, count: int) -> list[Position]:
        if "sighting_id" in self.values:
            return _positions(db, [*self._clauses("sighting_id"), self._on_lists()], count, False)
        if "key" in self.values:
            listed = is_on(sql.literal(self.values["key"], sql.BigInteger), self.lists)
            return _positions(db, [*self._clauses("key", "created"), listed], count, True)
        found: list[Position] = []
        unfinished = []
        for partition in self._partitions().values():
            cutoff = partition._cutoff(db, MAX_SCANNED) if self.lists else None
            recent = partition if cutoff is None else replace(partition, since=cutoff)
            clauses = [*recent._clauses(*_PARTITION_INDEX), self._on_lists()]
            found = sorted([*found, *_positions(db, clauses, count, True)], reverse=True)[:count]
            unfinished += [] if cutoff is None else [cutoff]
        oldest = found[-1][0] if len(found) == count else self.since
        if all(cutoff <= oldest for cutoff in unfinished):
            return found
        clauses = [*replace(self, since=oldest)._clauses("created"), self._of_members()]
        return _positions(db, clauses, count, False)

    def _partitions(self) -> dict[int, Self]:
        """One search per decision, since the index keeps each decision's alerts in time order."""
        wanted = self.values.get("decision")
        decisions = api.Decision.values() if wanted is None else [wanted]
        return {each: replace(self, values=self.values | {"decision": each}) for each in decisions}

    def _cutoff(self, db: Connection, count: int) -> float | None:
        """The time of the alert that has `count` newer ones, ignoring watchlists; or None."""
        query = sql.select(alerts.c.created).where(*self._clauses(*_PARTITION_INDEX))
        return db.scalars(query.order_by(alerts.c.created.desc()).offset(count).limit(1)).first()

    def _clauses(self, *indexed: str) -> Clauses:
        """Every condition but the watchlists. Only the `indexed` columns can use an index."""
        clauses = [_column(name, name in indexed) == value for name, value in self.values.items()]
        created = _column("created", "created" in indexed)
        if self.since > -math.inf:
            clauses.append(created >= self.since)
        if self.until < math.inf:
            clauses.append(created < self.until)
        if self.before:
            time, number = self.before
            clauses += [created <= time, (created < time) | (alerts.c.number < number)]
        if self.live_only:
            clauses.append(alerts.c.seen > 0)
        return clauses

    def _on_lists(self) -> sql.ColumnElement[bool]:
        """The watchlist condition, in the form that is checked for each alert."""
        return is_on(_column("key", False), self.lists)

    def _of_members(self) -> sql.ColumnElement[bool]:
        """The watchlist condition, in the form that looks up each member's alerts."""
        members = sql.select(memberships.c.key).where(memberships.c.watchlist_id.in_(self.lists))
        return alerts.c.key.in_(members)


def checked_decision(decision: int) -> int:
    if decision not in api.Decision.values():
        raise InvalidInputError(f"{decision} is not a decision")
    return decision


def _positions(db: Connection, clauses: Clauses, count: int, in_order: bool) -> list[Position]:
    """The newest alerts that match. `in_order` says that the index has them in time order."""
    order = _column("created", in_order).desc(), alerts.c.number.desc()
    query = sql.select(alerts.c.created, alerts.c.number).where(*clauses).order_by(*order)
    return [(created, number) for created, number in db.execute(query.limit(count))]


def _column(name: str, indexed: bool) -> sql.ColumnElement[Any]:
    """Adding 0 or '' to a column keeps the planner from using an index on it."""
    column = alerts.c[name]
    if indexed:
        return column
    return column + sql.literal_column("''" if isinstance(column.type, sql.Text) else "0")
