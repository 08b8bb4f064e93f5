"""Erasing people, for good."""

from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry import outbox, site
from stillwatch.registry.tables.people import people
from stillwatch.registry.tables.retention import erasures


def erase(db: Connection, keys: Sequence[int]) -> None:
    """All that is theirs goes by cascade, and the shards drop them at the next revision."""
    named = people.c.key.in_(keys)
    gone = db.execute(sql.select(people).where(named)).all()
    for row in gone:
        outbox.announce_erasure(db, row.person_id)
    db.execute(sql.delete(people).where(named))
    db.execute(sql.delete(erasures).where(erasures.c.key.in_(keys)))
    db.execute(sql.insert(erasures), [{"key": row.key, "enrolled": row.created} for row in gone])
    site.record_changes(db, keys)
