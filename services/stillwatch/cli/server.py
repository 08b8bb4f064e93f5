"""Running services until told to stop: readiness, metrics and draining."""

import asyncio
import logging
import math
import signal
from collections.abc import Sequence
from contextlib import suppress

from prometheus_client import start_http_server

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Service
from stillwatch.bus.grpc_server import GrpcServer
from stillwatch.cli.assembly import assembled, grpc_endpoints
from stillwatch.errors import BusyError, NotReadyError, OutdatedError, UnavailableError
from stillwatch.settings import Settings
from stillwatch.tasks import Tasks, repeat, retry

DRAIN_SECONDS = 5.0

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
    async with assembled(names, settings) as (bus, services):
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        server, duties = GrpcServer(grpc_endpoints(services)), Tasks()
        grpc_port = await server.start(f"{host}:{settings.grpc_port}")
        try:
            addresses = {
                "grpc": f"{host}:{grpc_port}",
                "http": f"{host}:{_serve_metrics(settings)}",
            }
            log.info("listening", extra=addresses)
            for service in services.values():
                await _join(bus, service, duties)
            await server.set_ready(True)
            log.info("ready", extra=addresses)
            await repeat(lambda: server.set_ready(bus.transport.connected), 1)
        finally:
            await server.set_ready(False)
            await duties.cancel()
            # Public calls finish first, since they need the bus.
            await server.stop(DRAIN_SECONDS)
            await bus.drain(DRAIN_SECONDS)


async def _join(bus: Bus, service: Service, duties: Tasks) -> None:
    """Take calls only once able to answer them, which may mean waiting for the registry."""
    if service.prepare:
        await retry(service.prepare, (UnavailableError, BusyError, OutdatedError), math.inf)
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
