"""Telling the registry which services this process runs, for the status."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.errors import StillwatchError
from stillwatch.settings import Settings
from stillwatch.tasks import repeat
from stillwatch.v1.replicas_pb2 import AnnounceReplicasRequest
from stillwatch.v1.replicas_pb2_grpc import ReplicaServiceStub

HEARTBEAT_SECONDS = 5.0
GOODBYE_SECONDS = 0.5


async def beat_for_ever(bus: Bus, services: Iterable[str], settings: Settings) -> None:
    registry = ReplicaServiceStub(bus.channel())
    request = AnnounceReplicasRequest(name=bus.name)
    for service in services:
        request.replicas.add(service=service, shard=settings.shard * (service == "classifier"))

    async def announce(seconds: float) -> None:
        # Readiness and the calls that fail report an outage already.
        with suppress(StillwatchError):
            await registry.AnnounceReplicas(request, timeout=seconds)

    try:
        await repeat(lambda: announce(HEARTBEAT_SECONDS), HEARTBEAT_SECONDS)
    finally:
        request.ClearField("replicas")
        with suppress(TimeoutError):
            async with asyncio.timeout(GOODBYE_SECONDS):
                await announce(GOODBYE_SECONDS)
