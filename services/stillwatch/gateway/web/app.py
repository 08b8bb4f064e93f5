"""What a gateway serves on its HTTP port."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.routing import Router
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from stillwatch.bus.endpoint import Endpoint
from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.gateway.web.calls import PREFIX, Calls, path_of
from stillwatch.gateway.web.failures import refusal

CONSOLE = Path(__file__).parent.parent / "console"


class PublicApp:
    """An ASGI application."""

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        methods = [method for endpoint in endpoints for method in endpoint.methods]
        self._calls = {path_of(method): Calls(method) for method in methods}
        self._files = Router(
            [],
            redirect_slashes=False,
            default=StaticFiles(directory=CONSOLE, html=True, check_dir=False),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        calls = self._calls.get(scope["path"])
        try:
            if calls and scope["method"] != "POST":
                error = InvalidInputError("every call is a POST")
                await refusal(error, {"Allow": "POST"}, 405)(scope, receive, send)
            else:
                await (calls or self._files)(scope, receive, send)
        except HTTPException:
            missing = NotFoundError(f"nothing is here; {PREFIX}/openapi.json lists the calls")
            await refusal(missing)(scope, receive, send)

    async def drain(self, seconds: float) -> None:
        await asyncio.gather(*(calls.drain(seconds) for calls in self._calls.values()))
