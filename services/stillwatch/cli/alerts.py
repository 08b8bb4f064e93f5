"""`stillwatch alerts`."""

import time
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, OneList, Server, check_writable
from stillwatch.cli.output import local_time, stranger_odds, who
from stillwatch.cli.screen import describe_alert
from stillwatch.errors import InvalidInputError, NotFoundError, StillwatchError

RECONNECT_SECONDS = 2

alerts = typer.Typer(help="See the alerts that screening has raised.")

OfPerson = Annotated[str, typer.Option(metavar="ID", help="Only this person's.")]
OfCamera = Annotated[str, typer.Option(metavar="NAME", help="Only this camera's.")]
Time = Annotated[datetime | None, typer.Option(metavar="TIME", help="Such as 2027-01-31T18:00:00.")]

ALERT: dict[str, Callable[[Any], object]] = {
    "time": lambda alert: local_time(
        alert.seen_time if alert.seen_time.seconds else alert.create_time
    ),
    "person": lambda alert: " or ".join(map(who, [alert, *alert.close_matches])),
    "where": lambda alert: alert.camera or alert.source,
    "frame": lambda alert: alert.frame,
    "score": lambda alert: f"{alert.score:.2f}",
    "strangers as high": lambda alert: stranger_odds(alert.stranger_rate),
    "id": lambda alert: alert.alert_id,
}


@alerts.command("list")
def list_alerts(
    person: OfPerson = "",
    camera: OfCamera = "",
    watchlist: OneList = "",
    since: Time = None,
    until: Time = None,
    limit: Annotated[int | None, typer.Option(min=1, help="No more than this many.")] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List alerts, newest first."""
    from stillwatch.timestamps import timestamp
    from stillwatch.v1.alerts_pb2 import AlertFilter

    only = AlertFilter(
        person_id=person,
        camera=camera,
        watchlist=watchlist,
        since=timestamp(since.timestamp()) if since else None,
        until=timestamp(until.timestamp()) if until else None,
    )
    with connect(server, as_json) as (client, output):
        output.table(islice(client.alerts(only), limit), ALERT, "There are no alerts to list.")


@alerts.command()
def show(
    alert_id: Annotated[str, typer.Argument(metavar="ID")],
    picture: Annotated[
        Path | None, typer.Option(metavar="OUT.JPG", help="Save the deciding face.")
    ] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Show one alert."""
    with connect(server, as_json) as (client, output):
        found = client.alert(alert_id)
        output.table([found.alert], ALERT, "")
        if picture:
            check_writable(picture)
            picture.write_bytes(found.picture)


@alerts.command()
def watch(
    person: OfPerson = "",
    camera: OfCamera = "",
    watchlist: OneList = "",
    cursor: Annotated[str, typer.Option(help="Go on from this cursor; 0 is the start.")] = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Print alerts as they are raised, until Ctrl-C."""
    from stillwatch.v1.alerts_pb2 import AlertFilter

    only = AlertFilter(person_id=person, camera=camera, watchlist=watchlist)
    with connect(server, as_json) as (client, output):
        connected = False
        while True:
            try:
                for event in client.watch_alerts(only, cursor):
                    cursor, connected = event.cursor, True
                    if event.HasField("alert"):
                        output.result(describe_alert(event.alert), event.alert, cursor=cursor)
                    else:
                        output.note(f"Watching for alerts, from cursor {cursor}.")
            except StillwatchError as error:
                # A server that was never reached is more likely a wrong address than an outage.
                if not connected or isinstance(error, InvalidInputError | NotFoundError):
                    raise
                output.note(f"Reconnecting, with nothing missed: {error}")
            time.sleep(RECONNECT_SECONDS)
