"""Parsing an HTTP body into the requests of a call."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Callable

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from starlette.requests import Request

from stillwatch.bus.endpoint import Method
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.gateway.uploads import unless_paused
from stillwatch.limits import MAX_PHOTO_BYTES, MAX_UPLOAD_PAUSE_SECONDS, MAX_VIDEO_BYTES

JSON, LINES, FILE = "application/json", "application/x-ndjson", "application/octet-stream"

MAX_TEXT_BYTES = 16 * 2**20
"""The limit on one request, not counting its photos."""

MAX_VALUES = 10**6
"""The limit on one request's JSON values. Parsed, empty objects take twenty times their size."""


def media_types(method: Method) -> list[str]:
    """The accepted content types. A cross-site form cannot send any of them."""
    if not method.streams_requests:
        return [JSON]
    takes_chunks = "chunk" in method.request_class.DESCRIPTOR.fields_by_name
    return [JSON, LINES, FILE] if takes_chunks else [JSON, LINES]


def max_bytes(method: Method) -> int:
    """The size limit of one request as JSON."""
    photos = _photos_in(method.descriptor.input_type)
    return MAX_TEXT_BYTES + photos * 4 * math.ceil(MAX_PHOTO_BYTES / 3)


def _photos_in(message: Descriptor, within: tuple[Descriptor, ...] = ()) -> int:
    return sum(
        _photos_in(field.message_type, (*within, message))
        if field.message_type and field.message_type not in within
        else field.type == FieldDescriptor.TYPE_BYTES
        for field in message.fields
    )


class Body:
    def __init__(self, request: Request, method: Method, limit: int) -> None:
        self._request = request
        self._method = method
        self._limit = limit
        self._type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        self._pieces: asyncio.Queue[bytes | None] = asyncio.Queue(2)
        self._wanted = asyncio.Event()
        self.has_arrived = False

    async def receive_until_disconnect(self) -> None:
        """Bring the body in as it is asked for, and return when the client has left."""
        # The first read tells a client that waits for "100 Continue" to go ahead.
        await self._wanted.wait()
        while (message := await self._request.receive())["type"] == "http.request":
            if message.get("body"):
                await self._enqueue(message["body"])
            if not message.get("more_body") and not self.has_arrived:
                self.has_arrived = True
                await self._enqueue(None)

    async def _enqueue(self, piece: bytes | None) -> None:
        # Time out, or an unread body would block us from ever seeing the client disconnect.
        try:
            async with asyncio.timeout(MAX_UPLOAD_PAUSE_SECONDS):
                await self._pieces.put(piece)
        except TimeoutError:
            raise InvalidInputError("the call has no use for the rest of the body") from None

    async def argument(self) -> Message | AsyncIterator[Message]:
        """What the method's handler takes. The headers are checked before anything is read."""
        if self._type not in (types := media_types(self._method)):
            raise InvalidInputError(f"the Content-Type has to be {' or '.join(types)}")
        if self._request.headers.get("content-encoding", "identity") != "identity":
            raise InvalidInputError("the body cannot be compressed")
        allowed = ["request"] if self._type == FILE else []
        if stray := set(self._request.query_params).difference(allowed):
            raise InvalidInputError(f"this call takes no {min(stray)!r} in its address")
        declared = int(self._request.headers.get("content-length", 0))
        if self._type == FILE:
            if declared > MAX_VIDEO_BYTES:
                raise TooLargeError(f"the file is over the limit of {MAX_VIDEO_BYTES >> 30} GiB")
            return self._file(self._parsed(self._request.query_params.get("request", "").encode()))
        if self._type == LINES:
            return self._lines()
        self._check_size(declared)
        text = bytearray()
        async for piece in self._read():
            text += piece
            self._check_size(len(text))
        request = self._parsed(text)
        return _stream_of_one(request) if self._method.streams_requests else request

    async def _file(self, first: Message) -> AsyncIterator[Message]:
        request_class: Callable[..., Message] = self._method.request_class
        self._wanted.set()
        yield first
        async for piece in self._read():
            yield request_class(chunk=piece)

    async def _lines(self) -> AsyncIterator[Message]:
        line, number = bytearray(), 1
        async for piece in self._read():
            for part in piece.splitlines(keepends=True):
                line += part
                self._check_size(len(line))
                if line.endswith(b"\n"):
                    if not line.isspace():
                        yield self._parsed(line, f"line {number}")
                    line, number = bytearray(), number + 1
        if line.strip():
            yield self._parsed(line, f"line {number}")

    async def _read(self) -> AsyncIterator[bytes]:
        self._wanted.set()
        while (piece := await unless_paused(self._pieces.get())) is not None:
            yield piece

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise TooLargeError(f"the request is over this call's limit of {self._limit >> 20} MiB")

    def _parsed(self, text: bytes | bytearray, what: str = "the request") -> Message:
        if text.count(b",") > MAX_VALUES:
            raise TooLargeError(f"{what} holds over {MAX_VALUES:,} values")
        try:
            decoded = text.decode("utf-8-sig").strip() or "{}"
        except UnicodeDecodeError:
            raise InvalidInputError(f"{what} is not UTF-8") from None
        if not decoded.startswith("{"):
            raise InvalidInputError(f"{what} has to be a JSON object")
        try:
            return json_format.Parse(decoded, self._method.request_class())
        except json_format.ParseError as error:
            # It quotes a misplaced value, which may be a camera's address with its password.
            cause = re.sub("://.*", "://...", " ".join(str(error)[:1000].split()))
            raise InvalidInputError(f"{what} cannot be used: {cause}") from None


async def _stream_of_one(request: Message) -> AsyncIterator[Message]:
    yield request
