"""Which services each running process offers, for the status."""

from sqlalchemy import Connection

from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.cluster.leases import SECONDS, Leases
from stillwatch.registry.storage.database import Store, locking
from stillwatch.registry.storage.locks import Lock
from stillwatch.v1 import replicas_pb2 as api
from stillwatch.v1.site_pb2 import Replica


class Replicas(Store):
    @locking(Lock.REPLICAS)
    def AnnounceReplicas(
        self, db: Connection, request: api.AnnounceReplicasRequest
    ) -> api.AnnounceReplicasResponse:
        Leases(db, "process").heartbeat(request.name, not request.replicas, request)
        return api.AnnounceReplicasResponse()


def running_replicas(db: Connection) -> list[Replica]:
    found = []
    for name, lease in Leases(db, "process").live.items():
        heard = timestamp(lease.expires - SECONDS["process"])
        for each in api.AnnounceReplicasRequest.FromString(lease.details).replicas:
            found.append(
                Replica(service=each.service, name=name, shard=each.shard, heard_time=heard)
            )
    return sorted(found, key=lambda replica: (replica.service, replica.shard, replica.name))
