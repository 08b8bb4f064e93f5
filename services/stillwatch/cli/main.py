"""The `stillwatch` command. Each command loads its libraries itself, so that help is quick."""

import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from stillwatch.cli.alerts import alerts, list_alerts
from stillwatch.cli.audit import audit
from stillwatch.cli.backup import backup, compact, migrate, restore
from stillwatch.cli.calibrate import calibrate, rebuild
from stillwatch.cli.cameras import cameras, list_cameras
from stillwatch.cli.enroll import enroll
from stillwatch.cli.evaluate import evaluate
from stillwatch.cli.faces import add_face, faces, remove_face
from stillwatch.cli.identify import compare, identify, verify
from stillwatch.cli.keys import keys, list_keys
from stillwatch.cli.lists import list_watchlists, lists
from stillwatch.cli.options import Json, Server
from stillwatch.cli.people import list_people, people
from stillwatch.cli.receivers import list_receivers, receivers
from stillwatch.cli.screen import screen
from stillwatch.cli.serve import serve
from stillwatch.cli.status import status
from stillwatch.errors import StillwatchError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"stillwatch {version('stillwatch')}")
        raise typer.Exit


@app.callback()
def stillwatch(
    server: Server = "",
    as_json: Json = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Enroll a person from one photo; get one alert when they pass a camera."""
    # These options may come before the command too, whose own options default to the variables.
    if server:
        os.environ["STILLWATCH_SERVER"] = server
    if as_json:
        os.environ["STILLWATCH_JSON"] = "1"


def _listing_by_default(group: typer.Typer, listing: Callable[..., None]) -> typer.Typer:
    @group.callback(invoke_without_command=True)
    def default(context: typer.Context, server: Server = "", as_json: Json = False) -> None:
        stillwatch(server, as_json)
        if context.invoked_subcommand is None:
            listing(server=server, as_json=as_json)

    return group


for command in (
    *(enroll, identify, verify, compare, screen, calibrate, rebuild, status, evaluate),
    *(audit, serve, backup, restore, compact, migrate),
):
    app.command()(command)
people.command()(faces)
people.command()(remove_face)
alerts.command()(add_face)
app.add_typer(_listing_by_default(people, list_people), name="people")
app.add_typer(_listing_by_default(lists, list_watchlists), name="lists")
app.add_typer(_listing_by_default(cameras, list_cameras), name="cameras")
app.add_typer(_listing_by_default(alerts, list_alerts), name="alerts")
app.add_typer(_listing_by_default(receivers, list_receivers), name="receivers")
app.add_typer(_listing_by_default(keys, list_keys), name="keys")


def main() -> None:
    # Faces are processed in parallel already, so BLAS's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except StillwatchError as error:
        sys.exit(f"stillwatch: {error}")
    finally:
        # Skip the garbage collection at exit, which would walk every library that was loaded.
        gc.freeze()
