"""Reaching the site that a command works on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer

from stillwatch import errors
from stillwatch.cli.options import parse_rate
from stillwatch.cli.output import Output

if TYPE_CHECKING:
    from stillwatch.client import Client
    from stillwatch.v1.types_pb2 import Scope


REFUSALS = (
    errors.AlreadyExistsError,
    errors.ForbiddenError,
    errors.InvalidInputError,
    errors.NotFoundError,
    errors.NotReadyError,
    errors.TooLargeError,
)
"""The failures that may concern just one file or person, so that a command goes on to the next."""


@contextmanager
def connect(
    server: str, as_json: bool, *, rebuilding: bool = False
) -> Iterator[tuple[Client, Output]]:
    """A client of the server, or of a site embedded for the length of the command."""
    from stillwatch.client import Client

    output = Output(as_json)
    with ExitStack() as stack:
        if not server:
            from stillwatch.runtime.assembly import embedded_site
            from stillwatch.settings import read_settings

            server = stack.enter_context(embedded_site(read_settings()))
        key, ca = (os.environ.get(f"STILLWATCH_{name}", "") for name in ("KEY", "CA"))
        client = stack.enter_context(Client(server, key, ca))
        wanted = "" if rebuilding else os.environ.get("STILLWATCH_RECOGNIZER")
        if wanted and wanted != (active := client.status().active.recognizer):
            output.note(
                f"This site uses the {active} recognizer: STILLWATCH_RECOGNIZER chooses only a new "
                f"site's. `stillwatch rebuild --recognizer {wanted}` switches."
            )
        yield client, output
    if output.failures:
        raise typer.Exit(1)


def scope_of(lists: Sequence[str] | None, rate: str, camera: str) -> Scope:
    from stillwatch.v1.types_pb2 import Scope

    return Scope(watchlists=lists, false_alarm_rate=parse_rate(rate), camera=camera)


def in_bulk[Item, Request, Response](
    items: Iterable[Item],
    prepare: Callable[[Item], Request],
    call: Callable[[Iterable[Request]], Iterator[Response]],
) -> Iterator[tuple[Item, Response | str]]:
    """Yield each item in order, with its response or the message of its error."""
    sent: deque[tuple[Item, str]] = deque()

    def requests() -> Iterator[Request]:
        for item in items:
            try:
                request = prepare(item)
            except errors.StillwatchError as error:
                sent.append((item, str(error)))
            else:
                sent.append((item, ""))
                yield request

    for response in call(requests()):
        while (first := sent.popleft())[1]:
            yield first
        yield first[0], response.failure.message or response  # type: ignore[attr-defined]
    yield from sent
