"""Moving messages of any size and number over a bus that carries one small reply per request.

The sender cuts them into chunks, and the receiver pulls each in turn. Pulling gives flow control,
and lets either side notice promptly that the other has gone.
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
    return Failure(code=error.code, message=str(error)[:4000], remedy=error.remedy)


def check(failure: Failure) -> None:
    """Raise the error that a Failure describes. An empty one means success."""
    if failure.code:
        raise error_for(failure.code, failure.message, failure.remedy)


class Stream:
    """One call's outgoing messages, queued as chunks for the receiver to pull."""

    def __init__(self, peer: str) -> None:
        self.id = f"{random.getrandbits(96):x}"
        self.sender: asyncio.Task[None] | None = None
        self.expiry: asyncio.TimerHandle | None = None
        self._peer = peer
        self._chunks: asyncio.Queue[Chunk] = asyncio.Queue(4)

    async def send(self, message: bytes, last: bool) -> None:
        for start in range(0, max(len(message), 1), MAX_BODY_BYTES):
            stop = start + MAX_BODY_BYTES
            ends = stop >= len(message)
            chunk = Chunk() if ends and last else self._continued()
            chunk.body, chunk.ends_message = message[start:stop], ends
            await self._chunks.put(chunk)

    async def end(self, error: StillwatchError | None = None) -> None:
        await self._chunks.put(Chunk(failure=failure_of(error) if error else None))

    async def next_chunk(self) -> Chunk:
        """The next chunk or, after a second, an empty one to show that the sender is alive."""
        try:
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                return await self._chunks.get()
        except TimeoutError:
            return self._continued()

    def _continued(self) -> Chunk:
        return Chunk(peer=self._peer, stream_id=self.id)


class Streams:
    """Serves this process's outgoing streams, and pulls those of other processes."""

    def __init__(self, transport: Transport) -> None:
        self.peer = uuid.uuid4().hex
        self._transport = transport
        self._open: dict[str, Stream] = {}
        self._cancellations = Tasks()

    def __len__(self) -> int:
        return len(self._open)

    async def start(self) -> None:
        await self._transport.subscribe(_subject(self.peer), self._answer_pull)

    async def stop(self) -> None:
        for stream in list(self._open.values()):
            self.discard(stream)
        await self._cancellations.wait(HEARTBEAT_SECONDS)

    async def pull_local(self, stream: Stream) -> Chunk:
        """An outgoing stream's next chunk. The stream is dropped if nobody pulls the rest."""
        if stream.expiry:
            stream.expiry.cancel()
        self._open[stream.id] = stream
        loop = asyncio.get_running_loop()
        stream.expiry = loop.call_later(ABANDONED_AFTER_SECONDS, self.discard, stream)
        chunk = await stream.next_chunk()
        if not chunk.stream_id:
            self.discard(stream)
        return chunk

    def discard(self, stream: Stream) -> None:
        self._open.pop(stream.id, None)
        for pending in (stream.expiry, stream.sender):
            if pending:
                pending.cancel()

    async def receive(self, chunk: Chunk) -> AsyncGenerator[bytes]:
        """Reassemble the messages of the stream that starts with `chunk`."""
        bodies: list[bytes] = []
        try:
            while True:
                check(chunk.failure)
                if body := chunk.body:
                    bodies.append(body)
                if chunk.ends_message:
                    message, bodies = b"".join(bodies), []
                    yield message
                if not chunk.stream_id:
                    return
                chunk = await self._pull_remote(chunk)
        finally:
            if chunk.stream_id:
                self._cancellations.start(self._cancel(chunk))

    async def _pull_remote(self, chunk: Chunk, cancel: bool = False) -> Chunk:
        pull = Pull(stream_id=chunk.stream_id, cancel=cancel).SerializeToString()
        try:
            return Chunk.FromString(await self._transport.request(_subject(chunk.peer), pull))
        except UnavailableError as error:
            raise UnavailableError(f"a service stopped in the middle of a call: {error}") from None

    async def _cancel(self, chunk: Chunk) -> None:
        with suppress(UnavailableError):
            await self._pull_remote(chunk, cancel=True)

    async def _answer_pull(self, message: bytes) -> bytes:
        pull = Pull.FromString(message)
        stream = self._open.get(pull.stream_id)
        if stream and not pull.cancel:
            return (await self.pull_local(stream)).SerializeToString()
        if stream:
            self.discard(stream)
        failure = failure_of(UnavailableError("the call was given up"))
        return Chunk(failure=failure).SerializeToString()


def _subject(peer: str) -> str:
    return f"stillwatch.peer.{peer}"
