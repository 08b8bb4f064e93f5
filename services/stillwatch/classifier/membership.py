"""A replica's membership of its shard: joining, following changes and leaving."""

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
"""After another layout takes over, searches prepared for this one may arrive for this long."""


def parse_shard(setting: str) -> tuple[int, int]:
    """The index and the count in a setting such as "0/2"."""
    index, count = map(int, setting.split("/"))
    if index >= count:
        raise InvalidInputError(
            f"STILLWATCH_SHARD: {count} shards are 0/{count} to {count - 1}/{count}"
        )
    return index, count


class Membership:
    def __init__(self, bus: Bus, shard: Shard) -> None:
        self._registry = LayoutServiceStub(bus.channel())
        self._shard = shard
        self._request = AnnounceShardRequest(
            shard=shard.index, shards=shard.count, replica=bus.peer
        )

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
        """This runs apart from `keep_up`, so that a long load does not let the lease expire."""
        self._request.started = time.time()
        try:
            await repeat(lambda: self._registry.AnnounceShard(self._request), HEARTBEAT_SECONDS)
        finally:
            self._request.stopping = True
            with suppress(StillwatchError):
                left = await self._registry.AnnounceShard(self._request, timeout=HEARTBEAT_SECONDS)
                if left.layout.snapshot.shards != self._shard.count:
                    await asyncio.sleep(HANDOVER_SECONDS)
