"""`stillwatch alerts`."""

import shutil
import sys
import time
from enum import StrEnum
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Limit, OneList, Server, Time, check_writable, parse_period
from stillwatch.cli.output import TableColumns, likeness, local_time, stranger_odds, who
from stillwatch.cli.screen import describe_alert
from stillwatch.errors import InvalidInputError, NotFoundError, StillwatchError
from stillwatch.private_files import private_file, write_private

if TYPE_CHECKING:
    from stillwatch.v1.alerts_pb2 import AlertFilter

RECONNECT_SECONDS = 2

alerts = typer.Typer(help="See, review and export the alerts that screening has raised.")


class DecisionName(StrEnum):
    """The members are in the order of the API's enum `Decision`."""

    WAITING = "waiting"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"

    @property
    def number(self) -> Any:
        return list(DecisionName).index(self)


OfPerson = Annotated[str, typer.Option(metavar="ID", help="Only this person's.")]
OfCamera = Annotated[str, typer.Option(metavar="NAME", help="Only this camera's.")]
OfSighting = Annotated[str, typer.Option(metavar="ID", help="Only this sighting's.")]
OfDecision = Annotated[DecisionName | None, typer.Option(help="Only those with this decision.")]
AlertIds = Annotated[list[str], typer.Argument(metavar="ID...")]
Note = Annotated[str, typer.Option(help="Why, for whoever reads the alert later.")]

COLUMNS: TableColumns = {
    "time": lambda alert: local_time(
        alert.seen_time if alert.seen_time.seconds else alert.create_time
    ),
    "person": lambda alert: " or ".join(map(who, [alert, *alert.close_matches])),
    "where": lambda alert: alert.camera or alert.source,
    "frame": lambda alert: alert.frame,
    "score": lambda alert: f"{alert.score:.2f}",
    "strangers as high": stranger_odds,
    "likeness": likeness,
    "decision": lambda alert: list(DecisionName)[alert.review.decision],
    "id": lambda alert: alert.alert_id,
}

NEGATIVE_COLUMNS: TableColumns = {
    "for person": lambda each: who(each.alert),
    "where": lambda each: COLUMNS["where"](each.alert),
    "rejected": lambda each: local_time(each.alert.review.time),
    "by": lambda each: each.alert.review.reviewer,
    "held back": lambda each: each.suppressed,
    "last": lambda each: local_time(each.last_suppress_time) if each.suppressed else "",
    "alert id": lambda each: each.alert.alert_id,
}


@alerts.command("list")
def list_alerts(
    person: OfPerson = "",
    camera: OfCamera = "",
    watchlist: OneList = "",
    sighting: OfSighting = "",
    decision: OfDecision = None,
    since: Time = "",
    until: Time = "",
    limit: Limit = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List alerts, newest first."""
    only = _filter(person, camera, watchlist, sighting, decision, since, until)
    with connect(server, as_json) as (client, output):
        output.table(islice(client.alerts(only), limit), COLUMNS, "There are no alerts to list.")


@alerts.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(metavar="[OUT.CSV]", help="Without it, they are printed.")
    ] = None,
    *,
    person: OfPerson = "",
    camera: OfCamera = "",
    watchlist: OneList = "",
    decision: OfDecision = None,
    since: Time = "",
    until: Time = "",
    server: Server = "",
) -> None:
    """Write alerts as CSV that is safe to open in a spreadsheet."""
    only = _filter(person, camera, watchlist, "", decision, since, until)
    if file:
        check_writable(file)
    # An interrupted export must not look complete, nor replace an earlier file.
    with connect(server, False) as (client, output):
        pieces = (piece.encode() for piece in client.export_alerts(only))
        if file:
            with private_file(file) as draft, draft.open("wb") as target:
                target.writelines(pieces)
            output.note(f"Wrote {file}.")
            return
        with TemporaryFile() as whole:
            whole.writelines(pieces)
            whole.seek(0)
            shutil.copyfileobj(whole, sys.stdout.buffer)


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
        output.table([found.alert], COLUMNS, "")
        review = found.alert.review
        if not as_json:
            output.result(f"Sighting {found.alert.sighting_id}")
            if review.decision:
                text = f"Reviewed by {review.reviewer} at {local_time(review.time)}\n{review.note}"
                output.result(text.strip().expandtabs())
        if picture:
            check_writable(picture)
            write_private(picture, found.picture)


@alerts.command()
def confirm(
    alert_ids: AlertIds, note: Note = "", server: Server = "", as_json: Json = False
) -> None:
    """Record that alerts show the listed person."""
    _review(alert_ids, DecisionName.CONFIRMED, note, server, as_json)


@alerts.command()
def reject(
    alert_ids: AlertIds, note: Note = "", server: Server = "", as_json: Json = False
) -> None:
    """Record that alerts show somebody else, who then no longer raises that person's alerts."""
    _review(alert_ids, DecisionName.REJECTED, note, server, as_json)


@alerts.command()
def undo(alert_ids: AlertIds, server: Server = "", as_json: Json = False) -> None:
    """Take back the reviews of alerts."""
    _review(alert_ids, DecisionName.WAITING, "", server, as_json)


@alerts.command()
def negatives(
    person: OfPerson = "",
    remove: Annotated[
        str, typer.Option(metavar="ALERT_ID", help="Remove this one. Its alert stays rejected.")
    ] = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List the faces of rejected alerts, which hold back their look-alikes' matches."""
    with connect(server, as_json) as (client, output):
        if remove:
            client.remove_negative(remove)
            output.result(f"Removed the negative of {remove}.", alert_id=remove, removed=True)
        else:
            empty = "There are no negatives to list."
            output.table(client.negatives(person), NEGATIVE_COLUMNS, empty)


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
    only = _filter(person, camera, watchlist)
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


def _filter(
    person: str,
    camera: str,
    watchlist: str,
    sighting: str = "",
    decision: DecisionName | None = None,
    since: str = "",
    until: str = "",
) -> AlertFilter:
    from stillwatch.v1.alerts_pb2 import AlertFilter

    return AlertFilter(
        person_id=person,
        camera=camera,
        watchlist=watchlist,
        sighting_id=sighting,
        decision=decision.number if decision else None,
        **parse_period(since, until),
    )


def _review(ids: list[str], decision: DecisionName, note: str, server: str, as_json: bool) -> None:
    with connect(server, as_json) as (client, output):
        output.table(client.review_alerts(ids, decision.number, note), COLUMNS, "")
