"""Running services until told to stop: starting, readiness and draining."""

import asyncio
import logging
import math
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Service
from stillwatch.bus.tasks import Tasks, repeat, retry
from stillwatch.errors import TRANSIENT, UnavailableError
from stillwatch.runtime.assembly import assembled, grpc_endpoints
from stillwatch.runtime.heartbeat import send_heartbeats
from stillwatch.runtime.ports import Ports
from stillwatch.runtime.readiness import Readiness
from stillwatch.settings import Settings

DRAIN_SECONDS = 5.0
READINESS_SECONDS = 1.0

log = logging.getLogger(__name__)


async def serve_until_stopped(names: Sequence[str], settings: Settings) -> None:
    serving = asyncio.create_task(_serve(names, settings))

    def stop() -> None:
        # A terminal and a supervisor may each pass on the same Ctrl-C.
        if not serving.cancelling():
            serving.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with suppress(asyncio.CancelledError):
        await serving
    log.info("stopped")


async def _serve(names: Sequence[str], settings: Settings) -> None:
    ports, background_tasks = Ports(settings, public="gateway" in names), Tasks()
    async with AsyncExitStack() as stack:
        # Answer probes from the start, so that a wait for NATS or the database causes no restart.
        await stack.enter_async_context(ports.listening())
        log.info("listening", extra=ports.addresses)
        bus, services = await _retry_until_available(
            lambda: stack.enter_async_context(assembled(names, settings))
        )
        readiness = Readiness(ports, bus, services)
        try:
            for service in services.values():
                await _join(bus, service, background_tasks)
            background_tasks.start(send_heartbeats(bus, names, settings))
            ports.offer(grpc_endpoints(services))
            await readiness.publish()
            if "gateway" in names:
                print(f"The console is at {ports.console}", flush=True)
            log.info("ready", extra=ports.addresses)
            await repeat(readiness.publish, READINESS_SECONDS)
        finally:
            await readiness.withdraw()
            # Public calls finish first, since they need the bus and whatever else runs here.
            await ports.drain(DRAIN_SECONDS)
            await background_tasks.cancel()
            await bus.drain(DRAIN_SECONDS)


async def _retry_until_available[T](work: Callable[[], Awaitable[T]]) -> T:
    """Retry the work until what it needs is up, and log each new cause of waiting once."""
    logged = ""

    async def attempt() -> T:
        nonlocal logged
        try:
            return await work()
        except UnavailableError as error:
            if logged != str(error):
                logged = str(error)
                log.info("waiting", extra={"cause": logged})
            raise

    return await retry(attempt, TRANSIENT, math.inf)


async def _join(bus: Bus, service: Service, background_tasks: Tasks) -> None:
    """Take calls only once able to answer them, which may mean waiting for the registry."""
    if service.prepare:
        await _retry_until_available(service.prepare)
    await bus.serve(service.on_bus)
    for task in service.background_tasks:
        background_tasks.start(task())
