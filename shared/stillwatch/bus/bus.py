"""Serving endpoints on the bus, and calling them through their generated gRPC stubs."""

import asyncio
import socket
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, cast

from google.protobuf.message import Message

from stillwatch.bus.callers import caller
from stillwatch.bus.endpoint import Endpoint, Method
from stillwatch.bus.logs import request_id
from stillwatch.bus.streams import MAX_BODY_BYTES, Stream, Streams, check, failure_of
from stillwatch.bus.tasks import Tasks, retry
from stillwatch.bus.transport import Transport, Unsubscribe
from stillwatch.errors import BusyError, StillwatchError, UnavailableError
from stillwatch.v1.bus_pb2 import Call, Chunk

if TYPE_CHECKING:
    import grpc

DEFAULT_TIMEOUT_SECONDS = 120.0
"""For unary calls. Missed heartbeats reveal a dead service long before this."""

BUSY_RETRY_SECONDS = 3.0


class Bus:
    """One process's connection to the bus, through which it serves endpoints and makes calls."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._streams = Streams(transport)
        self._subscriptions: list[Unsubscribe] = []
        self._calls: list[Tasks] = []

    @property
    def peer(self) -> str:
        """A name that no other process has."""
        return self._streams.peer

    @property
    def name(self) -> str:
        """A readable name for this process, for logs and status."""
        return f"{socket.gethostname()}-{self.peer[:6]}"

    async def start(self) -> None:
        await self._streams.start()

    async def serve(self, endpoints: Iterable[Endpoint]) -> None:
        for endpoint in endpoints:
            await self._serve(endpoint)

    async def _serve(self, endpoint: Endpoint) -> None:
        methods = {method.path: method for method in endpoint.methods}
        calls = Tasks()
        self._calls.append(calls)

        async def answer(message: bytes) -> bytes:
            call = Call.FromString(message)
            if call.method not in methods or len(calls) >= endpoint.capacity:
                refusal = BusyError if call.method in methods else UnavailableError
                error = refusal(f"{_service_label(call.method)} cannot take the call now")
                return Chunk(failure=failure_of(error)).SerializeToString()
            stream = Stream(self.peer)
            stream.sender = calls.start(self._run(methods[call.method], call, stream))
            return (await self._streams.pull_local(stream)).SerializeToString()

        for route in endpoint.routes:
            subject = _subject(endpoint.name, route)
            self._subscriptions.append(await self.transport.subscribe(subject, answer))

    def channel(self, route: str = "") -> grpc.aio.Channel:
        """Stands in for a gRPC channel: `FusionServiceStub(bus.channel())`.

        The stub's calls raise StillwatchError.
        """
        return cast("grpc.aio.Channel", _Channel(self, route))

    async def drain(self, seconds: float) -> None:
        """Take no new calls, and give those under way some time to finish."""
        subscriptions, self._subscriptions = self._subscriptions, []
        await asyncio.gather(*(unsubscribe() for unsubscribe in subscriptions))
        deadline = asyncio.get_running_loop().time() + seconds
        while self._streams and asyncio.get_running_loop().time() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    async def cancel_calls(self) -> None:
        """Cancel the calls under way."""
        await asyncio.gather(*(calls.cancel() for calls in self._calls))
        await self._streams.stop()

    async def close(self) -> None:
        await self.cancel_calls()
        await self.transport.close()

    async def call(
        self, path: str, route: str, request: bytes, seconds: float
    ) -> AsyncGenerator[bytes]:
        """Send one request and yield its responses. `seconds` is the timeout; 0 means none."""
        first = await retry(
            lambda: self._open(path, route, request, seconds), (BusyError,), BUSY_RETRY_SECONDS
        )
        async with aclosing(self._streams.receive(first)) as responses:
            async for response in responses:
                yield response

    async def _open(self, path: str, route: str, request: bytes, seconds: float) -> Chunk:
        call = Call(
            method=path, request_id=request_id.get(), timeout_seconds=seconds, caller=caller.get()
        )
        if len(request) <= MAX_BODY_BYTES:
            call.request.body, call.request.ends_message = request, True
        else:
            stream = Stream(self.peer)
            stream.sender = asyncio.create_task(stream.send(request, last=True))
            call.request.CopyFrom(await self._streams.pull_local(stream))
        subject = _subject(path.split("/")[1], route)
        try:
            first = Chunk.FromString(
                await self.transport.request(subject, call.SerializeToString())
            )
        except UnavailableError as error:
            first = Chunk(failure=failure_of(error))
            first.failure.message = f"{_service_label(path, route)} is unavailable: {error}"
        if first.failure.code and call.request.stream_id:
            self._streams.discard(stream)
        check(first.failure)
        return first

    async def _run(self, method: Method, call: Call, stream: Stream) -> None:
        request_id.set(call.request_id)
        caller.set(call.caller)
        try:
            with method.observed():
                (body,) = [each async for each in self._streams.receive(call.request)]
                request = method.request_class.FromString(body)
                if method.streams_responses:
                    async with aclosing(method.handler(request)) as responses:
                        async for response in responses:
                            await stream.send(response.SerializeToString(), last=False)
                else:
                    response = await _handle_with_timeout(call.timeout_seconds, method, request)
        except StillwatchError as error:
            await stream.end(error)
            return
        if method.streams_responses:
            await stream.end()
        else:
            await stream.send(response.SerializeToString(), last=True)


async def _handle_with_timeout(seconds: float, method: Method, request: Message) -> Any:
    """The server enforces the timeout, so that it stops working once the caller has given up."""
    try:
        async with asyncio.timeout(seconds or None):
            return await method.handler(request)
    except TimeoutError:
        raise UnavailableError(f"{_service_label(method.path)} took over {seconds:g} s") from None


class _Channel:
    """The part of a gRPC channel that generated stubs use."""

    def __init__(self, bus: Bus, route: str) -> None:
        self._bus = bus
        self._route = route

    def unary_unary(self, path: str, response_deserializer: Callable[..., Any], **_: Any) -> Any:
        async def call(request: Message, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> Any:
            responses = self._bus.call(path, self._route, request.SerializeToString(), timeout)
            (response,) = [each async for each in responses]
            return response_deserializer(response)

        return call

    def unary_stream(self, path: str, response_deserializer: Callable[..., Any], **_: Any) -> Any:
        async def call(request: Message) -> AsyncIterator[Any]:
            responses = self._bus.call(path, self._route, request.SerializeToString(), 0)
            async with aclosing(responses):
                async for response in responses:
                    yield response_deserializer(response)

        return call


def _short_name(service: str) -> str:
    return service.rpartition(".")[2].removesuffix("Service").lower()


def _subject(service: str, route: str) -> str:
    return ".".join(filter(None, ["stillwatch", _short_name(service), route]))


def _service_label(path: str, route: str = "") -> str:
    return f"the {_short_name(path.split('/')[1])} service" + (f" ({route})" if route else "")
