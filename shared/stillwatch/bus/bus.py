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

DEADLINE_SECONDS = 120.0
"""For a call with one response. A service that has died is noticed long before this."""

BUSY_RETRY_SECONDS = 3.0


class Bus:
    """One process's place on the bus."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._flows = Streams(transport)
        self._subscriptions: list[Unsubscribe] = []
        self._calls: list[Tasks] = []

    @property
    def peer(self) -> str:
        """A name that no other process has."""
        return self._flows.peer

    @property
    def name(self) -> str:
        """For people to tell processes apart."""
        return f"{socket.gethostname()}-{self.peer[:6]}"

    async def start(self) -> None:
        await self._flows.start()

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
                error = refusal(f"{_title(call.method)} cannot take the call now")
                return Chunk(failure=failure_of(error)).SerializeToString()
            flow = Stream(self.peer)
            flow.sender = calls.start(self._run(methods[call.method], call, flow))
            return (await self._flows.take(flow)).SerializeToString()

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
        while self._flows and asyncio.get_running_loop().time() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    async def hang_up(self) -> None:
        """End the calls under way."""
        await asyncio.gather(*(calls.cancel() for calls in self._calls))
        await self._flows.stop()

    async def close(self) -> None:
        await self.hang_up()
        await self.transport.close()

    async def call(
        self, path: str, route: str, request: bytes, seconds: float
    ) -> AsyncGenerator[bytes]:
        """The responses to one request, which may take `seconds`, or any time if that is 0."""
        first = await retry(
            lambda: self._open(path, route, request, seconds), (BusyError,), BUSY_RETRY_SECONDS
        )
        async with aclosing(self._flows.receive(first)) as responses:
            async for response in responses:
                yield response

    async def _open(self, path: str, route: str, request: bytes, seconds: float) -> Chunk:
        call = Call(
            method=path, request_id=request_id.get(), timeout_seconds=seconds, caller=caller.get()
        )
        if len(request) <= MAX_BODY_BYTES:
            call.request.body, call.request.ends_message = request, True
        else:
            flow = Stream(self.peer)
            flow.sender = asyncio.create_task(flow.send(request, last=True))
            call.request.CopyFrom(await self._flows.take(flow))
        subject = _subject(path.split("/")[1], route)
        try:
            first = Chunk.FromString(
                await self.transport.request(subject, call.SerializeToString())
            )
        except UnavailableError as error:
            first = Chunk(failure=failure_of(error))
            first.failure.message = f"{_title(path, route)} is unavailable: {error}"
        if first.failure.code and call.request.flow:
            self._flows.discard(flow)
        check(first.failure)
        return first

    async def _run(self, method: Method, call: Call, flow: Stream) -> None:
        request_id.set(call.request_id)
        caller.set(call.caller)
        try:
            with method.observed():
                (body,) = [each async for each in self._flows.receive(call.request)]
                request = method.request_class.FromString(body)
                if method.streams_responses:
                    async with aclosing(method.handler(request)) as responses:
                        async for response in responses:
                            await flow.send(response.SerializeToString(), last=False)
                else:
                    response = await _within(call.timeout_seconds, method, request)
        except StillwatchError as error:
            await flow.end(error)
            return
        if method.streams_responses:
            await flow.end()
        else:
            await flow.send(response.SerializeToString(), last=True)


async def _within(seconds: float, method: Method, request: Message) -> Any:
    """The callee keeps the deadline, so that no work goes on for a caller who has left."""
    try:
        async with asyncio.timeout(seconds or None):
            return await method.handler(request)
    except TimeoutError:
        raise UnavailableError(f"{_title(method.path)} took over {seconds:g} s") from None


class _Channel:
    """The part of a gRPC channel that generated stubs use."""

    def __init__(self, bus: Bus, route: str) -> None:
        self._bus = bus
        self._route = route

    def unary_unary(self, path: str, response_deserializer: Callable[..., Any], **_: Any) -> Any:
        async def call(request: Message, timeout: float = DEADLINE_SECONDS) -> Any:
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


def _title(path: str, route: str = "") -> str:
    return f"the {_short_name(path.split('/')[1])} service" + (f" ({route})" if route else "")
