"""Serving endpoints on gRPC, with health checks and reflection."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from stillwatch.bus.endpoint import REQUEST_ID_HEADER, Endpoint, Method, begin_call
from stillwatch.bus.times import check_times
from stillwatch.errors import InvalidInputError, NotReadyError, StillwatchError
from stillwatch.limits import MAX_GRPC_MESSAGE_BYTES

OPTIONS = [
    ("grpc.max_receive_message_length", MAX_GRPC_MESSAGE_BYTES),
    # Otherwise a second server on a taken port starts quietly, and gets half of the calls.
    ("grpc.so_reuseport", 0),
    # Clients reconnect, and so spread over new replicas. Calls under way are not cut off.
    ("grpc.max_connection_age_ms", 60_000),
    # Detects a streaming client whose machine has vanished.
    ("grpc.keepalive_time_ms", 60_000),
]

LIVENESS = "liveness"
"""The health check for liveness probes. An outage of another service does not affect it."""

STARTING_SECONDS = 10.0
"""How long a call waits for startup. Load-balancing clients call as soon as the port opens."""

Context = grpc.aio.ServicerContext[Any, Any]


class _Routes(grpc.GenericRpcHandler):
    """Routes calls to their handlers, and holds calls that arrive before the services are up."""

    def __init__(self) -> None:
        self.handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
        self.offered = asyncio.Event()

    def service(self, details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler[Any, Any] | None:
        if self.offered.is_set():
            return self.handlers.get(details.method)
        return grpc.stream_stream_rpc_method_handler(partial(self._when_offered, details.method))

    async def _when_offered(self, path: str, bodies: Any, context: Context) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(STARTING_SECONDS):
                await self.offered.wait()
        handler: Any = self.handlers.get(path)
        if handler is None:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "the server is starting")
        elif handler.response_streaming:
            await handler.stream_stream(bodies, context)
        else:
            await context.write(await handler.stream_unary(bodies, context))


class GrpcServer:
    def __init__(self, endpoints: Sequence[Endpoint] = ()) -> None:
        self._server = grpc.aio.server(options=OPTIONS)
        self._names: list[str] = []
        self._states: dict[str, int] = {}
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._routes = _Routes()
        self._server.add_generic_rpc_handlers([self._routes])
        if endpoints:
            self.offer(endpoints)

    def offer(self, endpoints: Sequence[Endpoint]) -> None:
        """Serve these endpoints. Call it once, even after `start`, so that probes work sooner."""
        self._names = [endpoint.name for endpoint in endpoints]
        methods = (method for endpoint in endpoints for method in endpoint.methods)
        self._routes.handlers = {method.path: _handler(method) for method in methods}
        self._routes.offered.set()
        listed = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        # After it has started, a server warns about registered handlers. Generic ones suffice.
        generic = SimpleNamespace(
            add_generic_rpc_handlers=self._server.add_generic_rpc_handlers,
            add_registered_method_handlers=lambda *_: None,
        )
        reflection.enable_server_reflection(listed, generic)

    async def start(self, address: str, tls: tuple[Path, Path] | None = None) -> int:
        """Listen, not yet ready, and return the port. `tls` is a certificate chain and its key."""
        await self._health.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        await self.set_ready(False)
        try:
            if tls:
                pair = tls[1].read_bytes(), tls[0].read_bytes()
                port = self._server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise NotReadyError(
                f"cannot listen on {address}: choose another STILLWATCH_GRPC_PORT, or 0 for any"
            ) from None
        await self._server.start()
        return port

    async def set_ready(self, ready: bool, but: Collection[str] = ()) -> None:
        """Set the health of the server and its services. Those in `but` are never ready."""
        states = health_pb2.HealthCheckResponse
        for name in ["", *self._names]:
            state = states.SERVING if ready and name not in but else states.NOT_SERVING
            # Watchers are notified of every `set`, even one that changes nothing.
            if self._states.get(name) != state:
                self._states[name] = state
                await self._health.set(name, state)

    async def stop(self, seconds: float) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(seconds)


def _handler(method: Method) -> grpc.RpcMethodHandler[Any, Any]:
    """Unary requests are handled as streams of one, so that they are read only after `admit`."""

    async def parsed(bodies: AsyncIterator[bytes]) -> AsyncIterator[Message]:
        async for body in bodies:
            yield _parse(method, body)

    async def request_of(bodies: Any, context: Context) -> Any:
        if method.admit:
            await method.admit()
        return parsed(bodies) if method.streams_requests else _parse(method, await context.read())

    async def answer(bodies: Any, context: Context) -> Any:
        async with _call_scope(method, context):
            return (await method.handler(await request_of(bodies, context))).SerializeToString()

    async def stream(bodies: Any, context: Context) -> None:
        async with (
            _call_scope(method, context),
            aclosing(method.handler(await request_of(bodies, context))) as responses,
        ):
            async for response in responses:
                await context.write(response.SerializeToString())

    if method.streams_responses:
        return grpc.stream_stream_rpc_method_handler(stream)
    return grpc.stream_unary_rpc_method_handler(answer)


def _parse(method: Method, body: object) -> Message:
    if not isinstance(body, bytes):
        raise InvalidInputError("the call brought no request")
    try:
        request = method.request_class.FromString(body)
    except DecodeError:
        name = method.request_class.DESCRIPTOR.full_name
        raise InvalidInputError(f"the request is not a well-formed {name}") from None
    check_times(request)
    return request


@asynccontextmanager
async def _call_scope(method: Method, context: Context) -> AsyncIterator[None]:
    headers = dict(context.invocation_metadata() or ())
    trailers = [(REQUEST_ID_HEADER, begin_call(headers, unquote(context.peer())))]
    context.set_trailing_metadata(trailers)
    try:
        with method.observed():
            yield
    except StillwatchError as error:
        await context.abort(grpc.StatusCode[error.code], str(error)[:2000], tuple(trailers))
