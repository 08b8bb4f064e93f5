"""The faces of confirmed alerts, and the models that have learned from them.

A person's enrolled model is kept beside the learned one. Deleting a confirmed face deletes the
learned model in the same transaction, so the face leaves no trace even if fusion is down. Searches
use the enrolled model until fusion has fitted the remaining faces again.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import NotReadyError
from stillwatch.messages.origins import alert_origin
from stillwatch.registry import site
from stillwatch.registry.tables.alerts import alert_pictures, alerts, confirmed_faces
from stillwatch.registry.tables.people import faces, learned_models
from stillwatch.v1.internal_pb2 import Face

MAX_WAITING_PER_PERSON = 8
"""When many of one person's alerts are confirmed at once, only this many of the newest count."""

ALERT_FACE = sql.select(
    alerts.c.key, alerts.c.alert_id, alert_pictures.c.outline, alert_pictures.c.picture
).join(alert_pictures)


def face_of_alert(row: Any, confirmed: bool = False) -> Face:
    """Build the face from a row of ALERT_FACE."""
    face = Face.FromString(row.outline)
    face.jpeg, face.origin, face.confirmed = row.picture, alert_origin(row.alert_id), confirmed
    return face


def read_confirmed(
    db: Connection, keys: Collection[int], *conditions: sql.ColumnElement[bool]
) -> defaultdict[int, list[Face]]:
    """Each person's confirmed faces, oldest first."""
    query = ALERT_FACE.join(confirmed_faces, confirmed_faces.c.number == alerts.c.number)
    query = query.where(confirmed_faces.c.key.in_(keys), *conditions).order_by(alerts.c.number)
    found = defaultdict(list)
    for row in db.execute(query):
        found[row.key].append(face_of_alert(row, confirmed=True))
    return found


def queue_faces(db: Connection, numbers: Collection[int]) -> None:
    """Queue the faces of newly confirmed alerts. Fusion decides which of them are learned."""
    query = (
        sql.select(alerts.c.number, alerts.c.key)
        .join(alert_pictures)
        .where(alerts.c.number.in_(numbers), alert_pictures.c.outline != b"")
        .where(sql.exists().where(faces.c.key == alerts.c.key))
    )
    by_person = defaultdict(list)
    for row in db.execute(query.order_by(alerts.c.number)):
        by_person[row.key].append(row._asdict())
    for rows in by_person.values():
        db.execute(sql.insert(confirmed_faces), rows[-MAX_WAITING_PER_PERSON:])
    if by_person:
        # An enrollment that read the person before now would drop these faces, so it has to retry.
        site.record_changes(db, list(by_person))


def check_not_enrolled(db: Connection, numbers: Collection[int]) -> None:
    """Refuse to reject an alert whose face is enrolled, or a stranger would stay in the model."""
    named = sql.select(alerts.c.key, alerts.c.alert_id).where(alerts.c.number.in_(numbers))
    rows = db.execute(named).all()
    origins = {alert_origin(row.alert_id).hex(): row.alert_id for row in rows}
    theirs = faces.c.key.in_({row.key for row in rows})
    if origin := db.scalar(sql.select(faces.c.origin).where(theirs, faces.c.origin.in_(origins))):
        raise NotReadyError(
            f"the face of the alert {origins[origin]!r} has been added to its person; "
            "remove it from their faces, and then reject the alert"
        )


def forget_faces(db: Connection, numbers: Collection[int]) -> None:
    """Take these alerts' faces out of people's models. Call it before deleting any alert."""
    deleted = sql.delete(confirmed_faces).where(confirmed_faces.c.number.in_(numbers))
    if keys := list(set(db.scalars(deleted.returning(confirmed_faces.c.key)))):
        db.execute(sql.delete(learned_models).where(learned_models.c.key.in_(keys)))
        site.record_changes(db, keys)


def numbers_of(db: Connection, alert_ids: Collection[str]) -> list[int]:
    return list(db.scalars(sql.select(alerts.c.number).where(alerts.c.alert_id.in_(alert_ids))))
