"""The site's one row: its snapshot and its counters."""

import uuid
from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry.tables.calibration import generations
from stillwatch.registry.tables.people import changes, watchlists
from stillwatch.registry.tables.site import site
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.validation.identifiers import DEFAULT_WATCHLIST

_SNAPSHOT = sql.select(site.c.epoch, site.c.revision, site.c.generation, site.c.shards)


def exists(db: Connection) -> bool:
    return db.scalar(sql.select(site.c.id)) is not None


def create(db: Connection, recognizer: str, options: str) -> None:
    """Start an empty site with its first generation."""
    if exists(db):
        return
    counters = {"revision": 0, "alert_number": 0, "generation": 1, "shards": 0}
    db.execute(sql.insert(site).values(id=1, epoch=uuid.uuid4().hex, **counters))
    db.execute(sql.insert(generations).values(number=1, recognizer=recognizer, options=options))
    db.execute(sql.insert(watchlists).values(watchlist_id=DEFAULT_WATCHLIST))


def snapshot(db: Connection) -> Snapshot:
    return Snapshot(**db.execute(_SNAPSHOT).one()._mapping)


def count_up(db: Connection, counter: sql.Column[int], by: int = 1) -> int:
    """Raise one of the site's counters, and return its new value."""
    update = sql.update(site).values({counter: counter + by}).returning(counter)
    return db.execute(update).scalar_one()


def record_changes(db: Connection, keys: Sequence[int]) -> None:
    """Give each person a new revision, so that the shards fetch or drop them."""
    last = count_up(db, site.c.revision, len(keys))
    db.execute(sql.delete(changes).where(changes.c.key.in_(keys)))
    rows = [{"key": key, "revision": last - index} for index, key in enumerate(reversed(keys))]
    db.execute(sql.insert(changes), rows)
