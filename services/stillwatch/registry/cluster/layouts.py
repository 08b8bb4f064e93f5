"""Which shards are serving, and which layout of them searches use."""

from collections import defaultdict

import sqlalchemy as sql
from prometheus_client import Gauge
from sqlalchemy import Connection

from stillwatch.registry import tables
from stillwatch.registry.cluster.leases import Leases
from stillwatch.registry.queries import Queries
from stillwatch.registry.storage.database import Database, Store, locking, reading
from stillwatch.registry.storage.locks import Lock
from stillwatch.registry.tables.calibration import generations
from stillwatch.v1 import registry_pb2 as api

DATABASE_UP = Gauge("stillwatch_database_up", "Whether the database answers this registry")
REVISION = Gauge("stillwatch_site_revision", "The number of the last change to people")
SHARDS = Gauge("stillwatch_site_shards", "The shards of the layout in use; 0 before the first")
MISSING = Gauge("stillwatch_shards_missing", "Shards of that layout with no live replica")

_NEXT = sql.select(generations.c.number).where(
    generations.c.number > sql.bindparam("active"), generations.c.calibrated
)


class Layouts(Store):
    def __init__(self, database: Database, queries: Queries, embedded: bool) -> None:
        super().__init__(database)
        self._queries = queries
        self._embedded = embedded
        self.database_up = False

    @locking(Lock.REPLICAS)
    def AnnounceShard(
        self, db: Connection, request: api.AnnounceShardRequest
    ) -> api.AnnounceShardResponse:
        Leases(db, "shard").heartbeat(request.replica, request.stopping, request)
        return api.AnnounceShardResponse(layout=self.layout(db, adopt=True))

    @reading
    def ReadLayout(self, db: Connection, request: api.ReadLayoutRequest) -> api.ReadLayoutResponse:
        return api.ReadLayoutResponse(layout=self.layout(db))

    async def check(self) -> None:
        """Find out whether the database answers, and update the site's metrics."""
        up = False
        try:
            layout = (await self.ReadLayout(api.ReadLayoutRequest())).layout
            up = True
        finally:
            self.database_up = up
            DATABASE_UP.set(up)
        REVISION.set(layout.snapshot.revision)
        SHARDS.set(layout.snapshot.shards)
        MISSING.set(layout.shards_missing)

    def layout(self, db: Connection, adopt: bool = False) -> api.Layout:
        snapshot = self._queries.snapshot(db)
        shards: defaultdict[int, set[int]] = defaultdict(set)
        started: dict[int, float] = {}
        for lease in Leases(db, "shard").live.values():
            row = api.AnnounceShardRequest.FromString(lease.details)
            shards[row.shards].add(row.shard)
            started[row.shards] = min(row.started, started.get(row.shards, row.started))
        complete = [size for size, present in shards.items() if len(present) == size]
        # Every complete layout holds everyone, so switching between them cannot change an answer.
        newest = max(complete, key=lambda size: (started[size], size), default=snapshot.shards)
        if adopt and newest != snapshot.shards:
            db.execute(sql.update(tables.site.site).values(shards=newest))
            snapshot.shards = newest
        missing = max(snapshot.shards, 1) - len(shards[snapshot.shards])
        return api.Layout(
            snapshot=snapshot,
            next_generation=db.scalar(_NEXT, {"active": snapshot.generation}),
            shards_missing=0 if self._embedded else missing,
        )
