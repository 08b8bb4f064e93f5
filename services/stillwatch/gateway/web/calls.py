"""Answering one public method over HTTP, with the handler that answers it on gRPC."""

import asyncio
from contextlib import aclosing
from typing import cast

from google.protobuf.message import Message
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from stillwatch.bus.endpoint import REQUEST_ID_HEADER, Method, begin_call
from stillwatch.bus.tasks import Tasks
from stillwatch.errors import StillwatchError, UnavailableError
from stillwatch.gateway.web.bodies import Body, max_bytes
from stillwatch.gateway.web.replies import Reply

PREFIX = "/api/v1"


def path_of(method: Method) -> str:
    return f"{PREFIX}/{method.descriptor.containing_service.name}/{method.descriptor.name}"


class MethodApp:
    """The ASGI application for one method."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._limit = max_bytes(method)
        self._in_flight = Tasks()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        address = "{}:{}".format(*request.client) if request.client else ""
        headers = {REQUEST_ID_HEADER: begin_call(request.headers, address)}
        body = Body(request, self._method, self._limit)
        reply = Reply(request, body, send, headers)
        call = self._in_flight.start(self._answer(body, reply))
        reading = asyncio.create_task(body.receive_until_disconnect())
        tasks: list[asyncio.Task[object]] = [call, reading]
        if self._method.streams_responses:
            tasks.append(asyncio.create_task(reply.keep_alive()))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        try:
            if call.cancelled():
                raise UnavailableError("the server is stopping")
            outcome = call.result() if call.done() else reading.result()
        except StillwatchError as error:
            outcome = error
        if isinstance(outcome, StillwatchError):
            await reply.fail(outcome)
        elif outcome is not None:
            await reply.send_unary(outcome)
        elif call.done():
            await reply.end()

    async def drain(self, seconds: float) -> None:
        """Give the calls under way time to finish, except those that only watch."""
        if self._method.streams_requests or not self._method.streams_responses:
            await self._in_flight.wait(seconds)
        await self._in_flight.cancel()

    async def _answer(self, body: Body, reply: Reply) -> Message | StillwatchError | None:
        """The one response, or the failure. A stream's responses are added to the reply."""
        method = self._method
        try:
            with method.observed():
                if method.admit:
                    await method.admit()
                answer = method.handler(await body.argument())
                if not method.streams_responses:
                    return cast(Message, await answer)
                async with aclosing(answer) as responses:
                    async for response in responses:
                        await reply.add(response)
        except StillwatchError as error:
            return error
        return None
