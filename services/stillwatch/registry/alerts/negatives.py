"""The faces of rejected alerts, which keep the same look-alike from matching again."""

import time
from collections.abc import Collection

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.registry import site, tables
from stillwatch.registry.storage.database import Store, locking, reading
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.alerts import alert_pictures, alerts, negatives
from stillwatch.v1 import registry_pb2 as api
from stillwatch.validation.identifiers import person_key

MAX_PER_PERSON = 12
"""Kept low: each is a bystander's face, and costs a comparison whenever its person matches."""


class NegativeStore(Store):
    @reading
    def ReadNegativeHolders(
        self, db: Connection, request: api.ReadNegativeHoldersRequest
    ) -> api.ReadNegativeHoldersResponse:
        # Read the revision first, so that the keys include every change up to it.
        now = site.snapshot(db)
        given = sql.select(negatives.c.key).where(negatives.c.revision > request.after_revision)
        return api.ReadNegativeHoldersResponse(
            keys=set(db.scalars(given)), revision=now.revision, epoch=now.epoch
        )

    @reading
    def ReadNegatives(
        self, db: Connection, request: api.ReadNegativesRequest
    ) -> api.ReadNegativesResponse:
        unknown = alerts.c.alert_id.not_in(request.known_alert_ids)
        pictured = (alert_pictures.c.number == negatives.c.number) & unknown
        query = (
            sql.select(alerts.c.alert_id, alert_pictures.c.outline, alert_pictures.c.picture)
            .select_from(negatives.join(alerts).outerjoin(alert_pictures, pictured))
            .where(negatives.c.key == person_key(request.person_id))
        )
        response = api.ReadNegativesResponse()
        for alert_id, outline, picture in db.execute(query):
            face = response.faces[alert_id]
            if picture:
                face.MergeFromString(outline)
                face.jpeg = picture
        return response

    @locking(Lock.COUNTS)
    def CountSuppression(
        self, db: Connection, request: api.CountSuppressionRequest
    ) -> api.CountSuppressionResponse:
        number = sql.select(alerts.c.number).where(alerts.c.alert_id == request.alert_id)
        counted = sql.update(negatives).where(negatives.c.number == number.scalar_subquery())
        count = negatives.c.suppressed + 1
        db.execute(counted.values(suppressed=count, last_suppressed=time.time()))
        return api.CountSuppressionResponse()


def add_negatives(db: Connection, numbers: Collection[int]) -> None:
    """Keep these alerts' faces. Past a person's limit, the least recently used one is dropped."""
    if not numbers:
        return
    # Every search carries the revision, which is how fusion learns that there is something new.
    revision = site.count_up(db, tables.site.site.c.revision)
    new = sql.select(alerts.c.number, alerts.c.key).where(alerts.c.number.in_(numbers))
    rows = [{"number": number, "key": key, "revision": revision} for number, key in db.execute(new)]
    db.execute(sql.insert(negatives), rows)
    used, rejected = negatives.c.last_suppressed, alerts.c.reviewed
    latest = sql.case((used > rejected, used), else_=rejected).desc(), negatives.c.number.desc()
    place = sql.func.row_number().over(partition_by=negatives.c.key, order_by=latest)
    ranked = (
        sql.select(negatives.c.number, place.label("place"))
        .join(alerts)
        .where(negatives.c.key.in_({row["key"] for row in rows}))
        .subquery()
    )
    surplus = sql.select(ranked.c.number).where(ranked.c.place > MAX_PER_PERSON)
    drop_negatives(db, db.scalars(surplus).all())


def drop_negatives(db: Connection, numbers: Collection[int]) -> int:
    """Returns how many were deleted."""
    return db.execute(sql.delete(negatives).where(negatives.c.number.in_(numbers))).rowcount
