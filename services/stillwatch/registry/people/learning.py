"""What fusion reads and writes to learn from alerts."""

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import NotReadyError
from stillwatch.messages.origins import alert_of
from stillwatch.registry import site
from stillwatch.registry.alerts.alert_rows import find_alerts
from stillwatch.registry.alerts.confirmed import ALERT_FACE, face_of_alert, numbers_of
from stillwatch.registry.people.records import check_active, read_whole_records, unchanged
from stillwatch.registry.queries import Queries
from stillwatch.registry.storage.database import Database, Store, reading, writing
from stillwatch.registry.tables.alerts import alerts, confirmed_faces
from stillwatch.registry.tables.people import learned_models
from stillwatch.v1 import records_pb2 as api
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED
from stillwatch.validation.identifiers import person_key

PEOPLE_PER_BATCH = 8


class Learning(Store):
    def __init__(self, database: Database, queries: Queries) -> None:
        super().__init__(database)
        self._queries = queries

    @reading
    def ReadAlertFace(
        self, db: Connection, request: api.ReadAlertFaceRequest
    ) -> api.ReadAlertFaceResponse:
        ((number, alert),) = find_alerts(db, [request.alert_id]).items()
        if alert.review.decision == DECISION_REJECTED:
            raise NotReadyError("the alert has been rejected, so its face is someone else's")
        row = db.execute(ALERT_FACE.where(alerts.c.number == number)).one()
        return api.ReadAlertFaceResponse(person_id=alert.person_id, face=face_of_alert(row))

    @reading
    def ReadUnlearned(
        self, db: Connection, request: api.ReadUnlearnedRequest
    ) -> api.ReadUnlearnedResponse:
        snapshot, key = self._queries.snapshot(db), confirmed_faces.c.key
        has_model = sql.exists().where(
            learned_models.c.key == key, learned_models.c.generation == snapshot.generation
        )
        due = sql.select(key).where(~confirmed_faces.c.learned | ~has_model).distinct()
        if request.person_ids:
            due = due.where(key.in_([person_key(each) for each in request.person_ids]))
        keys = db.scalars(due.limit(PEOPLE_PER_BATCH)).all()
        return api.ReadUnlearnedResponse(
            snapshot=snapshot, records=read_whole_records(db, keys, snapshot.generation)
        )

    @writing
    def WriteLearned(
        self, db: Connection, request: api.WriteLearnedRequest
    ) -> api.WriteLearnedResponse:
        check_active(db, request.generation)
        for record in unchanged(db, request.records):
            key, number = person_key(record.person.person_id), confirmed_faces.c.number
            theirs = confirmed_faces.c.key == key
            passed_over = number.in_(numbers_of(db, request.passed_over_alert_ids))
            db.execute(sql.delete(confirmed_faces).where(theirs, passed_over))
            learned = number.in_(numbers_of(db, [*map(alert_of, record.confirmed_faces)]))
            db.execute(sql.update(confirmed_faces).where(learned).values(learned=True))
            db.execute(sql.delete(learned_models).where(learned_models.c.key == key))
            if record.confirmed_faces:
                row = {"key": key, "generation": request.generation, "model": record.model}
                db.execute(sql.insert(learned_models), row)
            site.record_changes(db, [key])
        return api.WriteLearnedResponse()
