"""An HTTP port: probes and metrics from the start, and whatever is offered later."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from prometheus_client import make_asgi_app
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from stillwatch.errors import NotFoundError, NotReadyError, StillwatchError, UnavailableError
from stillwatch.gateway.web.failures import error_response
from stillwatch.gateway.web.protection import Protection

IDLE_SECONDS = 75
"""Longer than proxies commonly keep a connection, so that none is closed as it is being reused."""


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to server.py, which stops the ports and services in order."""
        yield


class HttpServer:
    def __init__(self, *, exposed: bool, metrics: bool) -> None:
        self.ready = False
        self._exposed = exposed
        self._metrics: ASGIApp = make_asgi_app() if metrics else _refusing(NO_METRICS)
        self._offered: ASGIApp = _refusing(UnavailableError("the server is starting"))

    def offer(self, app: ASGIApp | None) -> None:
        """Set the application that answers every path but the probes and metrics."""
        self._offered = app or _refusing(NOT_A_GATEWAY)

    async def start(self, host: str, port: int, setting: str, tls: tuple[Path, Path] | None) -> int:
        """Listen, and return the port. `setting` names the variable that chose it."""
        listener = _listen(host, port, setting)
        config = uvicorn.Config(
            Protection(self._route, exposed=self._exposed),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            # An address can hold a person's name, and calls are logged already.
            access_log=False,
            server_header=False,
            # Any caller can write X-Forwarded-For, so the audit log keeps the real peer.
            proxy_headers=False,
            reset_contextvars=True,
            timeout_keep_alive=IDLE_SECONDS,
            ssl_certfile=tls and tls[0],
            ssl_keyfile=tls and tls[1],
        )
        self._server = _Uvicorn(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))
        return int(listener.getsockname()[1])

    async def stop(self, seconds: float) -> None:
        """Take no new connections, and give answers under way some time."""
        self._server.should_exit = True
        await asyncio.wait([self._serving], timeout=seconds + 0.5)
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        self._serving.cancel()

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._offered
        match scope["path"]:
            case "/healthz":
                app = PlainTextResponse("alive\n")
            case "/readyz" if self.ready:
                app = PlainTextResponse("ready\n")
            case "/readyz":
                app = PlainTextResponse("not ready\n", 503)
            case "/metrics":
                app = self._metrics
        await app(scope, receive, send)


NO_METRICS = NotFoundError("this gateway has its metrics only on STILLWATCH_METRICS_PORT")
NOT_A_GATEWAY = NotFoundError("this port has only /healthz, /readyz and /metrics")


def _refusing(error: StillwatchError) -> ASGIApp:
    return lambda scope, receive, send: error_response(error)(scope, receive, send)


def _listen(host: str, port: int, setting: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise NotReadyError(
            f"cannot listen on port {port} ({error.strerror}): "
            f"choose another {setting}, or 0 for any"
        ) from None
