"""Running services until told to stop: readiness, metrics and draining."""

import asyncio
import logging
import math
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import TypeVar

from prometheus_client import start_http_server

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Service
from stillwatch.bus.grpc_server import GrpcServer
from stillwatch.cli.assembly import assembled, grpc_endpoints
from stillwatch.cli.readiness import Readiness
from stillwatch.errors import TRANSIENT, NotReadyError, UnavailableError
from stillwatch.settings import Settings
from stillwatch.tasks import Tasks, repeat, retry

DRAIN_SECONDS = 5.0
READINESS_SECONDS = 1.0

T = TypeVar("T")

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
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    # Probes are answered from the start, so that waiting for NATS or the database is no death.
    server, duties = GrpcServer(), Tasks()
    grpc_port = await server.start(f"{host}:{settings.grpc_port}")
    async with AsyncExitStack() as stack:
        stack.push_async_callback(server.stop, 0)
        addresses = {"grpc": f"{host}:{grpc_port}", "http": f"{host}:{_serve_metrics(settings)}"}
        log.info("listening", extra=addresses)
        bus, services = await _patiently(
            lambda: stack.enter_async_context(assembled(names, settings))
        )
        readiness = Readiness(server, bus, services)
        try:
            for service in services.values():
                await _join(bus, service, duties)
            server.offer(grpc_endpoints(services))
            await readiness.publish()
            log.info("ready", extra=addresses)
            await repeat(readiness.publish, READINESS_SECONDS)
        finally:
            await readiness.withdraw()
            # Public calls finish first, since they need the bus and whatever else runs here.
            await server.stop(DRAIN_SECONDS)
            await duties.cancel()
            await bus.drain(DRAIN_SECONDS)


async def _patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Wait for whatever the work needs, saying once what that is."""
    said = ""

    async def attempt() -> T:
        nonlocal said
        try:
            return await work()
        except UnavailableError as error:
            if said != str(error):
                said = str(error)
                log.info("waiting", extra={"cause": said})
            raise

    return await retry(attempt, TRANSIENT, math.inf)


async def _join(bus: Bus, service: Service, duties: Tasks) -> None:
    """Take calls only once able to answer them, which may mean waiting for the registry."""
    if service.prepare:
        await _patiently(service.prepare)
    await bus.serve(service.on_bus)
    for duty in service.duties:
        duties.start(duty())


def _serve_metrics(settings: Settings) -> int:
    try:
        return start_http_server(settings.http_port, settings.host)[0].server_port
    except OSError as error:
        raise NotReadyError(
            f"cannot listen on port {settings.http_port} ({error.strerror}): "
            "choose another STILLWATCH_HTTP_PORT, or 0 for any"
        ) from None
