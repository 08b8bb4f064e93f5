"""Keeping other sites' pages from acting on this one or reading it, with a key or without."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stillwatch.errors import ForbiddenError
from stillwatch.gateway.web.failures import error_response
from stillwatch.validation.hosts import is_loopback

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    "connect-src 'self'; img-src 'self' data: blob:; media-src blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Protection:
    def __init__(self, app: ASGIApp, *, exposed: bool) -> None:
        self._app = app
        self._exposed = exposed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                # The console's files may be cached, but must be revalidated to notice an upgrade.
                headers["Cache-Control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        objection = self._objection(scope["method"], Headers(scope=scope))
        app = error_response(ForbiddenError(objection)) if objection else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, verb: str, headers: Headers) -> str:
        host = headers.get("host", "")
        # This stops DNS rebinding, in which another site points its own name at this machine.
        if not self._exposed and not is_loopback(_without_port(host)):
            return (
                "this server answers only to localhost and loopback addresses; "
                "behind a proxy, set STILLWATCH_TLS_PROXY=true"
            )
        follows_a_link = verb == "GET" and headers.get("sec-fetch-dest") == "document"
        if _is_cross_origin(headers, host) and not follows_a_link:
            return "another site's page cannot use this server"
        return ""


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdigit() else host


def _is_cross_origin(headers: Headers, host: str) -> bool:
    # Prefer Sec-Fetch-Site, since a proxy may have changed Host. "same-site" counts as
    # cross-origin, because it includes every other port of this machine.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != host
