"""The servers that have been heard from lately."""

import time

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.storage.database import Store, writing
from stillwatch.registry.tables.cameras import replicas
from stillwatch.v1 import replicas_pb2 as api
from stillwatch.v1.site_pb2 import Replica

SILENCE_SECONDS = 16.0
"""Three heartbeats. They are far apart, since every write takes a turn across the whole site."""


class Replicas(Store):
    @writing
    def AnnounceReplicas(
        self, db: Connection, request: api.AnnounceReplicasRequest
    ) -> api.AnnounceReplicasResponse:
        now = time.time()
        outdated = (replicas.c.name == request.name) | (replicas.c.heard < now - SILENCE_SECONDS)
        db.execute(sql.delete(replicas).where(outdated))
        shared = {"name": request.name, "heard": now}
        if rows := [{**shared, "service": r.service, "shard": r.shard} for r in request.replicas]:
            db.execute(sql.insert(replicas), rows)
        return api.AnnounceReplicasResponse()


def running_replicas(db: Connection) -> list[Replica]:
    query = sql.select(replicas).where(replicas.c.heard >= time.time() - SILENCE_SECONDS)
    return [
        Replica(
            service=row.service, name=row.name, shard=row.shard, heard_time=timestamp(row.heard)
        )
        for row in db.execute(query.order_by(replicas.c.service, replicas.c.shard, replicas.c.name))
    ]
