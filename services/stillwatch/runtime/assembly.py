"""Putting any of the six services into one process."""

import asyncio
import hmac
import importlib
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace

import cv2
import uvloop

from stillwatch.bus.bus import Bus
from stillwatch.bus.callers import credentials, hash_secret
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.grpc_server import GrpcServer
from stillwatch.bus.transport import LocalTransport, Transport
from stillwatch.errors import NoKeyError
from stillwatch.runtime import SERVICES
from stillwatch.settings import Settings


@asynccontextmanager
async def assembled(
    names: Sequence[str], settings: Settings
) -> AsyncIterator[tuple[Bus, dict[str, Service]]]:
    """The services, on the bus that the settings name but not yet taking its calls."""
    # Faces are worked on side by side, so OpenCV's own threads would only spin.
    cv2.setNumThreads(1)
    transport: Transport = LocalTransport()
    if settings.nats_url:
        from stillwatch.bus.nats import NatsTransport

        transport = await NatsTransport.connect(settings.nats_url.get_secret_value())
    bus = Bus(transport)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(bus.close)
        await bus.start()
        services = {}
        for name in names:
            opened = importlib.import_module(f"stillwatch.{name}.service").open_service
            service = await stack.enter_async_context(opened(bus, settings))
            services[name] = service if service.on_grpc else _behind_token(service, settings)
        # Calls end before the services that they use are closed.
        stack.push_async_callback(bus.cancel_calls)
        yield bus, services


def grpc_endpoints(services: dict[str, Service]) -> Sequence[Endpoint]:
    """A process with a gateway offers the public API alone."""
    offered = [services["gateway"]] if "gateway" in services else services.values()
    return [endpoint for service in offered for endpoint in service.on_grpc]


def _behind_token(service: Service, settings: Settings) -> Service:
    """An internal service checks no API keys, so its gRPC port requires the internal token."""

    async def admit() -> None:
        token, given = settings.internal_token, hash_secret(credentials.get().secret)
        if token is None or not hmac.compare_digest(hash_secret(token.get_secret_value()), given):
            raise NoKeyError("this port takes only calls that present STILLWATCH_INTERNAL_TOKEN")

    guarded = [each.through(lambda method: replace(method, admit=admit)) for each in service.on_bus]
    return replace(service, on_grpc=guarded)


@contextmanager
def embedded_site(settings: Settings) -> Iterator[str]:
    """Run a whole site in the background, and give its address: a socket private to this user."""
    settings = settings.for_one_command()
    started: Future[None] = Future()
    stop: Future[None] = Future()

    async def run(address: str) -> None:
        try:
            async with assembled(SERVICES, settings) as (bus, services):
                for service in services.values():
                    await bus.serve(service.on_bus)
                server = GrpcServer(grpc_endpoints(services))
                await server.start(address)
                started.set_result(None)
                await asyncio.wrap_future(stop)
                await server.stop(0)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    with tempfile.TemporaryDirectory(prefix="stillwatch-") as folder:
        address = f"unix:{folder}/grpc"
        thread = threading.Thread(target=uvloop.run, args=[run(address)], name="site")
        thread.start()
        try:
            started.result()
            yield address
        finally:
            stop.set_result(None)
            thread.join()
