"""Whether a server can do its job at this moment."""

from collections.abc import Mapping

from prometheus_client import Gauge

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Service
from stillwatch.bus.tasks import retry
from stillwatch.errors import StillwatchError, UnavailableError
from stillwatch.runtime.ports import Ports
from stillwatch.v1.registry_pb2 import Layout, ReadLayoutRequest
from stillwatch.v1.registry_pb2_grpc import LayoutServiceStub

READY = Gauge("stillwatch_ready", "Whether the readiness probe passes")
CONNECTED = Gauge("stillwatch_nats_connected", "Whether the bus is connected")

NEED_EVERY_SHARD = ("stillwatch.v1.RecognitionService", "stillwatch.v1.EnrollmentService")
"""Only these are reported down while a shard is missing, so that alerts can still be read."""

RETRY_SECONDS = 1.0
"""Long enough to reach another registry replica if one has just died."""


class Readiness:
    def __init__(self, ports: Ports, bus: Bus, services: Mapping[str, Service]) -> None:
        self._ports = ports
        self._bus = bus
        self._services = services
        self._registry = LayoutServiceStub(bus.channel())

    async def publish(self) -> None:
        connected = self._bus.transport.connected
        ready = connected and all(service.is_ready() for service in self._services.values())
        impaired: tuple[str, ...] = ()
        if ready and "gateway" in self._services:
            layout = await self._layout()
            ready = layout is not None
            impaired = NEED_EVERY_SHARD if layout and layout.shards_missing else ()
        CONNECTED.set(connected)
        READY.set(ready)
        await self._ports.set_ready(ready, impaired)

    async def withdraw(self) -> None:
        READY.set(False)
        await self._ports.set_ready(False)

    async def _layout(self) -> Layout | None:
        request = ReadLayoutRequest()
        try:
            found = await retry(
                lambda: self._registry.ReadLayout(request), (UnavailableError,), RETRY_SECONDS
            )
        except StillwatchError:
            return None
        return found.layout
