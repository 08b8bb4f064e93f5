"""Telling the registry which services this process runs, for the status."""

import asyncio
import math
from collections.abc import Iterable
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import repeat, retry
from stillwatch.errors import TRANSIENT, StillwatchError
from stillwatch.settings import Settings
from stillwatch.v1.replicas_pb2 import AnnounceReplicasRequest
from stillwatch.v1.replicas_pb2_grpc import ReplicaServiceStub

HEARTBEAT_SECONDS = 5.0
GOODBYE_SECONDS = 0.5


async def send_heartbeats(bus: Bus, services: Iterable[str], settings: Settings) -> None:
    registry = ReplicaServiceStub(bus.channel())
    request = AnnounceReplicasRequest(name=bus.name)
    for service in services:
        shard = settings.shard if service == "classifier" else ""
        only_delivers = service == "registry" and settings.nats_url and settings.delivery == "only"
        request.replicas.add(service="delivery" if only_delivers else service, shard=shard)

    async def announce() -> None:
        # An outage is not logged here, because the readiness probe and failed calls show it.
        with suppress(StillwatchError):
            await retry(lambda: registry.AnnounceReplicas(request), TRANSIENT, math.inf)

    try:
        await repeat(announce, HEARTBEAT_SECONDS)
    finally:
        request.ClearField("replicas")
        with suppress(StillwatchError, TimeoutError):
            await asyncio.wait_for(registry.AnnounceReplicas(request), GOODBYE_SECONDS)
