"""The site's status, as far as the caller may know it."""

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import key_watchlists
from stillwatch.registry.cameras.cameras import cameras_within_key_scope
from stillwatch.registry.cluster.layouts import Layouts
from stillwatch.registry.cluster.replicas import running_replicas
from stillwatch.registry.generations.calibration import faces_by_camera
from stillwatch.registry.people.people import count_people
from stillwatch.registry.people.states import count_in_states
from stillwatch.registry.queries import Queries, generation_of
from stillwatch.registry.storage.database import Database, Store, reading
from stillwatch.registry.tables.calibration import generations
from stillwatch.v1 import people_pb2
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.site_pb2 import GetStatusResponse


class Status(Store):
    def __init__(self, database: Database, queries: Queries, layouts: Layouts) -> None:
        super().__init__(database)
        self._queries = queries
        self._layouts = layouts

    @reading
    def ReadStatus(self, db: Connection, request: api.ReadStatusRequest) -> api.ReadStatusResponse:
        # There is the active generation, and at most one after it.
        active, *building = db.execute(sql.select(generations).order_by(generations.c.number))
        layout = self._layouts.layout(db)
        status = GetStatusResponse(
            people=count_people(db),
            people_without_photo=count_in_states(db, [people_pb2.PERSON_STATE_NO_USABLE_PHOTO]),
            people_left=count_in_states(
                db, [people_pb2.PERSON_STATE_EXPIRED, people_pb2.PERSON_STATE_UNLISTED]
            ),
            active=generation_of(active),
            building=generation_of(building[0]) if building else None,
            calibration_faces=faces_by_camera(db),
            shards=layout.snapshot.shards,
            shards_missing=layout.shards_missing,
            rates=self._queries.rates(db, cameras_within_key_scope()),
            services=running_replicas(db),
        )
        if key_watchlists() and status.building.failure.code:
            # Its message may name the person at whom it stopped.
            status.building.failure.message = "the rebuild has stopped"
        return api.ReadStatusResponse(status=status)
