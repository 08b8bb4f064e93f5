"""The options that several commands share. Importing this must stay quick, for `--help`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from stillwatch.errors import AlreadyExistsError, InvalidInputError
from stillwatch.limits import MAX_FALSE_ALARM_RATE

Server = Annotated[
    str,
    typer.Option(
        envvar="STILLWATCH_SERVER",
        metavar="HOST:PORT",
        help="A running gateway. Without it, the site in STILLWATCH_HOME runs in this process.",
        show_default=False,
    ),
]
Json = Annotated[
    bool, typer.Option("--json", envvar="STILLWATCH_JSON", help="Print one JSON object a line.")
]
Encoding = Annotated[
    str,
    typer.Option(metavar="NAME", help="The encoding of CSV and YAML files, such as windows-1252."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Take a face even if it is unlike the person's others.")
]
PersonId = Annotated[str, typer.Argument(metavar="ID")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Lists = Annotated[
    list[str] | None,
    typer.Option("--list", "--watchlist", metavar="NAME", help="A watchlist; repeat for several."),
]
OneList = Annotated[
    str, typer.Option("--list", "--watchlist", metavar="NAME", help="Only this watchlist.")
]
CameraName = Annotated[str, typer.Option(metavar="NAME", help="The camera that took the pictures.")]
Rate = Annotated[
    str,
    typer.Option(
        "--false-alarm-rate",
        metavar="RATE",
        help="How often a stranger may be matched, such as 0.1%, if not the site's rate.",
    ),
]
Time = Annotated[str, typer.Option(metavar="TIME", help="Such as 2027-01-31 or 2027-01-31T18:00.")]
Limit = Annotated[int | None, typer.Option(min=1, help="No more than this many.")]


def parse_period(since: str, until: str) -> dict[str, Any]:
    """A filter's `since` and `until`, where given. A date with no time includes its whole day."""
    from stillwatch.importing.dates import parse_time
    from stillwatch.messages.timestamps import timestamp

    return {
        name: timestamp(parse_time(text, end_of_day=name == "until").timestamp())
        for name, text in {"since": since, "until": until}.items()
        if text
    }


def parse_rate(text: str) -> float:
    """Parse a rate such as 0.3% or 0.003. An empty text gives 0, which means none."""
    try:
        rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        rate = 0
    if text and not 0 < rate <= MAX_FALSE_ALARM_RATE:
        raise InvalidInputError(
            f"the false-alarm rate is {text!r}; write it like 0.3% or 0.003, "
            f"above 0 and up to {MAX_FALSE_ALARM_RATE:.0%}"
        )
    return rate


def parse_option(text: str) -> tuple[str, Any]:
    """Parse a recognizer's option, NAME=VALUE. The value is JSON, or else a string."""
    name, equals, value = text.partition("=")
    if not equals:
        raise InvalidInputError(f"--option takes NAME=VALUE, not {text!r}")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def check_writable(path: Path, replace: bool = True) -> None:
    """Refuse a path that cannot be written, before a long run is wasted on it."""
    if path.is_dir():
        raise InvalidInputError(f"{path} is a folder; give a file name")
    if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidInputError(f"{path} cannot be written: its folder is missing or read-only")
    if path.exists() and not replace:
        raise AlreadyExistsError(f"{path} exists; --replace overwrites it")
    if path.exists() and not path.is_file():
        raise InvalidInputError(f"{path} is not a plain file, so nothing may take the place of it")
