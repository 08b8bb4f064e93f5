"""A replica's place among the shards: joining, staying in step and leaving."""

import asyncio
import time
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import repeat
from stillwatch.classifier.shard import Shard
from stillwatch.errors import InvalidInputError, NotReadyError, StillwatchError
from stillwatch.v1.registry_pb2 import AnnounceShardRequest, Layout, ReadLayoutRequest
from stillwatch.v1.registry_pb2_grpc import LayoutServiceStub

HEARTBEAT_SECONDS = 2.0

HANDOVER_SECONDS = 1.0
"""Searches that were prepared before another layout took over still come for this long."""


def place_of(setting: str) -> tuple[int, int]:
    """The shard, and how many there are."""
    index, count = map(int, setting.split("/"))
    if index >= count:
        raise InvalidInputError(
            f"STILLWATCH_SHARD: {count} shards are 0/{count} to {count - 1}/{count}"
        )
    return index, count


class Presence:
    def __init__(self, bus: Bus, shard: Shard) -> None:
        self._registry = LayoutServiceStub(bus.channel())
        self._shard = shard
        self._place = AnnounceShardRequest(shard=shard.index, shards=shard.count, replica=bus.peer)

    async def load(self) -> Layout:
        layout = (await self._registry.ReadLayout(ReadLayoutRequest())).layout
        # With no calibration there is nobody to hold, and calls will say what to do.
        with suppress(NotReadyError):
            await self._shard.follow(layout)
        return layout

    async def keep_up(self) -> None:
        async def step() -> None:
            await self._shard.look_ahead(await self.load())

        await repeat(step, HEARTBEAT_SECONDS)

    async def announce(self) -> None:
        """Apart from `keep_up`, so that a long load is not taken for silence."""
        self._place.started = time.time()
        try:
            await repeat(lambda: self._registry.AnnounceShard(self._place), HEARTBEAT_SECONDS)
        finally:
            self._place.stopping = True
            with suppress(StillwatchError):
                left = await self._registry.AnnounceShard(self._place, timeout=HEARTBEAT_SECONDS)
                if left.layout.snapshot.shards != self._shard.count:
                    await asyncio.sleep(HANDOVER_SECONDS)
