"""Whether a person is searched for, is listed with no usable photo, or has left.

"Expired" is never stored. It is worked out from the clock, so a wrong clock does no lasting harm.
"""

import time
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import InvalidInputError
from stillwatch.registry.access.key_scope import within_key_scope
from stillwatch.registry.retention.periods import DEFAULT_DAYS
from stillwatch.registry.tables.people import people
from stillwatch.registry.tables.retention import periods
from stillwatch.v1 import people_pb2 as api

type State = api.PersonState.ValueType

ERASE_AFTER_DAYS = sql.func.coalesce(
    sql.select(periods.c.days).where(periods.c.name == "erase_after_days").scalar_subquery(),
    DEFAULT_DAYS["erase_after_days"],
).label("erase_after_days")
"""How long someone who has left is kept."""


def still_listed() -> sql.ColumnElement[bool]:
    """Whether a row of `people` is still listed, with a photo or without."""
    return (people.c.unlisted == 0) & ((people.c.expires == 0) | (people.c.expires > time.time()))


def left_before(moment: float) -> sql.Select[int]:
    """The keys of the people who had left by then."""
    return sql.select(people.c.key).where(_had_left(moment))


def unsearched() -> sql.Select[int]:
    """The keys of the people whom no search can find."""
    return sql.select(people.c.key).where(_had_left(time.time()) | (people.c.photo_problem > ""))


def in_states(states: Collection[State]) -> sql.ColumnElement[bool]:
    """Whether a person is in one of these states. With no states, whether they are still listed."""
    conditions = {
        api.PERSON_STATE_WATCHED: still_listed() & (people.c.photo_problem == ""),
        api.PERSON_STATE_NO_USABLE_PHOTO: still_listed() & (people.c.photo_problem > ""),
        api.PERSON_STATE_EXPIRED: _passed(people.c.expires, time.time()) & (people.c.unlisted == 0),
        api.PERSON_STATE_UNLISTED: people.c.unlisted > 0,
    }
    if unknown := set(states) - conditions.keys():
        raise InvalidInputError(f"{min(unknown)} is not a state that a person can be in")
    return sql.or_(*(conditions[each] for each in set(states))) if states else still_listed()


def state_of(row: Any) -> tuple[State, float]:
    """The state of a row of `people`, and when they left, or 0."""
    if row.unlisted:
        return api.PERSON_STATE_UNLISTED, row.unlisted
    if 0 < row.expires <= time.time():
        return api.PERSON_STATE_EXPIRED, row.expires
    return api.PERSON_STATE_NO_USABLE_PHOTO if row.photo_problem else api.PERSON_STATE_WATCHED, 0


def count_in_states(db: Connection, states: Sequence[State]) -> int:
    """Only people within the caller's scope are counted."""
    counted = sql.select(sql.func.count()).where(in_states(states), within_key_scope(people.c.key))
    return db.execute(counted).scalar_one()


def _had_left(moment: float) -> sql.ColumnElement[bool]:
    return _passed(people.c.expires, moment) | _passed(people.c.unlisted, moment)


def _passed(date: sql.Column[float], moment: float) -> sql.ColumnElement[bool]:
    return (date > 0) & (date <= moment)
