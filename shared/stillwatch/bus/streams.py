"""Moving messages of any size and number over a bus that carries one small reply per request.

The sender cuts them into parcels, and the receiver pulls each in turn. Pulling gives flow control,
and shows either side promptly that the other has gone.
"""

import asyncio
import random
import uuid
from collections.abc import AsyncGenerator
from contextlib import suppress

from stillwatch.bus.tasks import Tasks
from stillwatch.bus.transport import MAX_MESSAGE_BYTES, Transport
from stillwatch.errors import StillwatchError, UnavailableError, error_for
from stillwatch.v1.bus_pb2 import Chunk, Pull
from stillwatch.v1.types_pb2 import Failure

MAX_BODY_BYTES = MAX_MESSAGE_BYTES - 4096
HEARTBEAT_SECONDS = 1.0
ABANDONED_AFTER_SECONDS = 120.0


def failure_of(error: StillwatchError) -> Failure:
    return Failure(code=error.code, message=str(error)[:4000])


def check(failure: Failure) -> None:
    """Raise the failure, if it is one."""
    if failure.code:
        raise error_for(failure.code, failure.message)


class Stream:
    """Messages on their way out."""

    def __init__(self, peer: str) -> None:
        self.id = f"{random.getrandbits(96):x}"
        self.sender: asyncio.Task[None] | None = None
        self.expiry: asyncio.TimerHandle | None = None
        self._peer = peer
        self._parcels: asyncio.Queue[Chunk] = asyncio.Queue(4)

    async def send(self, message: bytes, last: bool) -> None:
        for start in range(0, max(len(message), 1), MAX_BODY_BYTES):
            stop = start + MAX_BODY_BYTES
            ends = stop >= len(message)
            parcel = Chunk() if ends and last else self._unfinished()
            parcel.body, parcel.ends_message = message[start:stop], ends
            await self._parcels.put(parcel)

    async def end(self, error: StillwatchError | None = None) -> None:
        await self._parcels.put(Chunk(failure=failure_of(error) if error else None))

    async def next_parcel(self) -> Chunk:
        """An empty parcel says that the sender is still at work."""
        try:
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                return await self._parcels.get()
        except TimeoutError:
            return self._unfinished()

    def _unfinished(self) -> Chunk:
        return Chunk(peer=self._peer, flow=self.id)


class Streams:
    """One process's flows, in both directions."""

    def __init__(self, transport: Transport) -> None:
        self.peer = uuid.uuid4().hex
        self._transport = transport
        self._open: dict[str, Stream] = {}
        self._goodbyes = Tasks()

    def __len__(self) -> int:
        return len(self._open)

    async def start(self) -> None:
        await self._transport.subscribe(_subject(self.peer), self._answer_pull)

    async def stop(self) -> None:
        for flow in list(self._open.values()):
            self.discard(flow)
        await self._goodbyes.wait(HEARTBEAT_SECONDS)

    async def take(self, flow: Stream) -> Chunk:
        """A flow's next parcel. The flow is kept for as long as the rest is being pulled."""
        if flow.expiry:
            flow.expiry.cancel()
        self._open[flow.id] = flow
        loop = asyncio.get_running_loop()
        flow.expiry = loop.call_later(ABANDONED_AFTER_SECONDS, self.discard, flow)
        parcel = await flow.next_parcel()
        if not parcel.flow:
            self.discard(flow)
        return parcel

    def discard(self, flow: Stream) -> None:
        self._open.pop(flow.id, None)
        for pending in (flow.expiry, flow.sender):
            if pending:
                pending.cancel()

    async def receive(self, parcel: Chunk) -> AsyncGenerator[bytes]:
        """The messages of the flow that starts with `parcel`."""
        bodies: list[bytes] = []
        try:
            while True:
                check(parcel.failure)
                if body := parcel.body:
                    bodies.append(body)
                if parcel.ends_message:
                    message, bodies = b"".join(bodies), []
                    yield message
                if not parcel.flow:
                    return
                parcel = await self._pull(parcel)
        finally:
            if parcel.flow:
                self._goodbyes.start(self._cancel(parcel))

    async def _pull(self, parcel: Chunk, cancel: bool = False) -> Chunk:
        pull = Pull(flow=parcel.flow, cancel=cancel).SerializeToString()
        try:
            return Chunk.FromString(await self._transport.request(_subject(parcel.peer), pull))
        except UnavailableError as error:
            raise UnavailableError(f"a service stopped in the middle of a call: {error}") from None

    async def _cancel(self, parcel: Chunk) -> None:
        with suppress(UnavailableError):
            await self._pull(parcel, cancel=True)

    async def _answer_pull(self, message: bytes) -> bytes:
        pull = Pull.FromString(message)
        flow = self._open.get(pull.flow)
        if flow and not pull.cancel:
            return (await self.take(flow)).SerializeToString()
        if flow:
            self.discard(flow)
        failure = failure_of(UnavailableError("the call was given up"))
        return Chunk(failure=failure).SerializeToString()


def _subject(peer: str) -> str:
    return f"stillwatch.peer.{peer}"
