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


async def beat_for_ever(bus: Bus, services: Iterable[str], settings: Settings) -> None:
    registry = ReplicaServiceStub(bus.channel())
    request = AnnounceReplicasRequest(name=bus.name)
    for service in services:
        shard = settings.shard if service == "classifier" else ""
        request.replicas.add(service=service, shard=shard)

    async def announce() -> None:
        # Readiness and the calls that fail report an outage already.
        with suppress(StillwatchError):
            await retry(lambda: registry.AnnounceReplicas(request), TRANSIENT, math.inf)

    try:
        await repeat(announce, HEARTBEAT_SECONDS)
    finally:
        request.ClearField("replicas")
        with suppress(StillwatchError, TimeoutError):
            await asyncio.wait_for(registry.AnnounceReplicas(request), GOODBYE_SECONDS)
