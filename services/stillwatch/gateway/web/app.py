"""What a gateway serves on its HTTP port."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from stillwatch.bus.endpoint import Endpoint, begin_call
from stillwatch.errors import InvalidInputError, NoKeyError, NotFoundError, StillwatchError
from stillwatch.gateway.web.calls import PREFIX, MethodApp, path_of
from stillwatch.gateway.web.failures import error_response
from stillwatch.gateway.web.openapi import openapi_document

CONSOLE = Path(__file__).parent.parent / "console"
OPENAPI = f"{PREFIX}/openapi.json"


class PublicApp:
    """The ASGI application that routes to the API's methods and to the console's files."""

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        self._methods = [method for endpoint in endpoints for method in endpoint.methods]
        self._calls = {path_of(method): MethodApp(method) for method in self._methods}
        self._console = StaticFiles(directory=CONSOLE, html=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = await self._route(scope["method"], scope["path"])
        try:
            await app(scope, receive, send)
        except HTTPException:
            missing = NotFoundError(f"nothing is here; {OPENAPI} lists the calls")
            await error_response(missing)(scope, receive, send)

    async def drain(self, seconds: float) -> None:
        await asyncio.gather(*(app.drain(seconds) for app in self._calls.values()))

    async def _route(self, verb: str, path: str) -> ASGIApp:
        if path in self._calls and verb == "POST":
            return self._calls[path]
        if path in self._calls:
            return error_response(InvalidInputError("every call is a POST"), {"Allow": "POST"}, 405)
        if path == OPENAPI:
            return JSONResponse(self._document)
        if path == "/access.json":
            return await self._access()
        return self._console

    @cached_property
    def _document(self) -> object:
        return openapi_document(self._methods)

    async def _access(self) -> Response:
        """Tell the console whether it needs a key, without a 401 that a browser would log."""
        begin_call({}, "")
        try:
            if admit := self._methods[0].admit:
                await admit()
        except NoKeyError:
            return JSONResponse({"key_needed": True})
        except StillwatchError as error:
            return error_response(error)
        return JSONResponse({"key_needed": False})
