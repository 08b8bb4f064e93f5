"""Writing a call's responses as an HTTP response."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send

from stillwatch.errors import StillwatchError
from stillwatch.gateway.web.bodies import JSON, LINES, Body
from stillwatch.gateway.web.failures import error_fields, error_response
from stillwatch.messages.proto_json import fields_of

QUIET_SECONDS = 15.0
"""Proxies commonly drop a connection on which nothing has passed for 30 or 60 seconds."""

MAX_HELD_BYTES = 16 * 2**20


def _line(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode() + b"\n"


class Reply:
    """The HTTP status is sent with the first response, so an early failure gets an error status."""

    def __init__(
        self, request: Request, body: Body, send: Send, headers: Mapping[str, str]
    ) -> None:
        self._request = request
        self._body = body
        self._send = send
        self._headers = headers
        self._buffer = bytearray()
        self._started = False
        self._sending = asyncio.Lock()

    async def send_unary(self, response: Message) -> None:
        await self._answer(Response(_line(fields_of(response)), 200, self._headers, JSON))

    async def add(self, response: Message) -> None:
        self._buffer += _line(fields_of(response))
        # Most clients read nothing until they have sent everything, so writing now could deadlock.
        if self._body.has_arrived or len(self._buffer) > MAX_HELD_BYTES:
            await self._flush()

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(QUIET_SECONDS)
            if self._body.has_arrived:
                self._buffer += b"\n"
                await self._flush()

    async def end(self) -> None:
        await self._flush(last=True)

    async def fail(self, error: StillwatchError) -> None:
        if self._started or self._buffer:
            self._buffer += _line({"error": error_fields(error)})
            await self.end()
        else:
            await self._answer(error_response(error, self._headers))

    async def _answer(self, response: Response) -> None:
        await response(self._request.scope, self._request.receive, self._send)

    async def _flush(self, *, last: bool = False) -> None:
        async with self._sending:
            if not self._started:
                self._started = True
                # Otherwise nginx keeps lines back until it has a buffer full.
                headers = {**self._headers, "Content-Type": LINES, "X-Accel-Buffering": "no"}
                raw = Headers(headers).raw
                await self._send({"type": "http.response.start", "status": 200, "headers": raw})
            lines, self._buffer = bytes(self._buffer), bytearray()
            await self._send({"type": "http.response.body", "body": lines, "more_body": not last})
