"""Applies a key's scope: a key may be limited to some watchlists."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sql

from stillwatch.bus.callers import key_watchlists
from stillwatch.registry.tables.people import memberships


def is_on(key: sql.ColumnElement[int], lists: Sequence[str]) -> sql.ColumnElement[bool]:
    """Whether the person is on any of the lists. With no lists, this is true of everyone."""
    if not lists:
        return sql.true()
    listed = memberships.alias()
    return sql.exists().where(listed.c.key == key, listed.c.watchlist_id.in_(lists))


def within_key_scope(key: sql.ColumnElement[int]) -> sql.ColumnElement[bool]:
    """Whether the caller may see the person. To that caller, nobody else exists."""
    return is_on(key, key_watchlists())


def shown_lists(names: Iterable[str]) -> list[str]:
    """Those of the lists that the caller may know of."""
    own = key_watchlists()
    return [name for name in names if not own or name in own]
