"""Erasing people, for good."""

from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry import site
from stillwatch.registry.delivery import outbox
from stillwatch.registry.generations.calibration import drop_copies
from stillwatch.registry.recovery import ledger
from stillwatch.registry.storage.engines import request_rewrite
from stillwatch.registry.tables.people import faces, people
from stillwatch.v1.internal_pb2 import Face


def erase(db: Connection, keys: Sequence[int]) -> list[str]:
    """Erase these people and return their ids. Their other rows are deleted by cascade."""
    named = people.c.key.in_(keys)
    gone = db.execute(sql.select(people).where(named)).all()
    if not gone:
        return []
    for row in gone:
        outbox.announce_erasure(db, row.person_id)
    stored = db.scalars(sql.select(faces.c.face).where(faces.c.key.in_(keys)))
    drop_copies(db, [Face.FromString(face).jpeg for face in stored])
    db.execute(sql.delete(people).where(named))
    ledger.record_erasures(db, gone)
    site.record_changes(db, keys)
    request_rewrite(db)
    return [row.person_id for row in gone]
