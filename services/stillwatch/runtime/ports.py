"""The ports of a server, and the checks that it must pass to open them."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NoReturn

from stillwatch.bus.endpoint import Endpoint
from stillwatch.bus.grpc_server import GrpcServer
from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.gateway.web.app import PublicApp
from stillwatch.runtime.http_server import HttpServer
from stillwatch.settings import Settings


class Ports:
    def __init__(self, settings: Settings, *, public: bool) -> None:
        """`public` is true for a process with a gateway."""
        self.addresses: dict[str, str] = {}
        self._settings = settings
        self._public = public
        self._tls = _tls_pair(settings)
        if public and settings.exposed and not (self._tls or settings.tls_proxy):
            raise NotReadyError(
                f"a gateway on {settings.host} can be reached from other machines, so it needs "
                "TLS: set STILLWATCH_TLS_CERT and STILLWATCH_TLS_KEY, or STILLWATCH_TLS_PROXY=true "
                "if a proxy in front of it ends TLS"
            )
        self._grpc = GrpcServer()
        # Metrics name cameras and need no key, so an exposed public port does not serve them.
        self._http = HttpServer(exposed=settings.exposed, metrics=not (public and settings.exposed))
        self._metrics = HttpServer(exposed=settings.exposed, metrics=True)
        self._metrics.offer(None)
        self._app: PublicApp | None = None

    @property
    def console(self) -> str:
        """The console's URL for a browser on this machine."""
        host, _, port = self.addresses["http"].rpartition(":")
        host = "localhost" if host in ("0.0.0.0", "[::]") else host
        return f"{'https' if self._tls else 'http'}://{host}:{port}/"

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        settings = self._settings
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        async with AsyncExitStack() as stack:
            port = await self._grpc.start(f"{host}:{settings.grpc_port}", self._tls)
            stack.push_async_callback(self._grpc.stop, 0)
            self.addresses["grpc"] = f"{host}:{port}"
            for name, server, wanted, tls in (
                ("http", self._http, settings.http_port, self._tls),
                ("metrics", self._metrics, settings.metrics_port, None),
            ):
                if wanted is not None:
                    setting = f"STILLWATCH_{name.upper()}_PORT"
                    port = await server.start(settings.host, wanted, setting, tls)
                    stack.push_async_callback(server.stop, 0)
                    self.addresses[name] = f"{host}:{port}"
            yield

    def offer(self, endpoints: Sequence[Endpoint]) -> None:
        self._grpc.offer(endpoints)
        self._app = PublicApp(endpoints) if self._public else None
        self._http.offer(self._app)

    async def set_ready(self, ready: bool, impaired: Collection[str] = ()) -> None:
        self._http.ready = self._metrics.ready = ready
        await self._grpc.set_ready(ready, impaired)

    async def drain(self, seconds: float) -> None:
        """Take no new calls, and give those under way some time to finish."""
        draining = [self._grpc.stop(seconds)]
        if self._app:
            draining += [self._http.stop(seconds), self._app.drain(seconds)]
        await asyncio.gather(*draining)


def _tls_pair(settings: Settings) -> tuple[Path, Path] | None:
    """The certificate chain and its key, once they are known to work together."""
    chain, key = settings.tls_cert, settings.tls_key
    if not chain and not key:
        return None
    if not chain or not key:
        given, missing = ("CERT", "KEY") if chain else ("KEY", "CERT")
        raise InvalidInputError(
            f"STILLWATCH_TLS_{given} is set, so set STILLWATCH_TLS_{missing} too"
        )

    def ask_for_passphrase() -> NoReturn:
        raise InvalidInputError(f"STILLWATCH_TLS_KEY: {key} has a passphrase; give one without")

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, ask_for_passphrase)
    except OSError as error:
        cause = error.strerror
        if isinstance(error, ssl.SSLError):
            cause = (error.reason or "not PEM").lower().replace("_", " ")
        raise InvalidInputError(
            f"STILLWATCH_TLS_CERT and STILLWATCH_TLS_KEY have to be a certificate chain and its "
            f"key, in PEM; {chain} and {key} cannot be used ({cause})"
        ) from None
    return chain, key
