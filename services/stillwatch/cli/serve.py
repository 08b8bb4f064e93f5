"""`stillwatch serve`."""

from typing import Annotated

import typer

from stillwatch.errors import InvalidInputError
from stillwatch.runtime import SERVICES


def serve(
    services: Annotated[
        list[str] | None,
        typer.Argument(help=f"Some of {', '.join(SERVICES)}, joined by STILLWATCH_NATS_URL."),
    ] = None,
) -> None:
    """Run all six services, or the named ones, until Ctrl-C."""
    import uvloop

    from stillwatch.bus.logs import log_as_json
    from stillwatch.runtime.server import serve_until_stopped
    from stillwatch.settings import read_settings

    settings = read_settings()
    if unknown := set(services or ()) - set(SERVICES):
        raise InvalidInputError(f"{min(unknown)!r} is not one of {', '.join(SERVICES)}")
    names = [name for name in SERVICES if name in (services or SERVICES)]
    if len(names) < len(SERVICES) and not settings.nats_url:
        raise InvalidInputError(
            "a service reaches the others over NATS: set STILLWATCH_NATS_URL, "
            "or name no service to run them all"
        )
    log_as_json("+".join(names) if len(names) < len(SERVICES) else "all", settings.log_level)
    uvloop.run(serve_until_stopped(names, settings))
