"""`stillwatch receivers`."""

from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.cameras import PasswordEnv, PasswordFile
from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Lists, Server, Yes
from stillwatch.cli.output import TableColumns, counted, local_time, time_if_set

if TYPE_CHECKING:
    from stillwatch.v1.receivers_pb2 import Receiver

receivers = typer.Typer(help="Send alerts, reviews and erasures to webhooks, NATS and MQTT.")

ADDRESS = "https:// or http:// for a webhook, nats:// or tls:// for NATS, mqtt:// or mqtts://."


def _backlog(receiver: Receiver) -> str:
    rejected = f" ({receiver.rejected:,} rejected)" if receiver.rejected else ""
    return f"{receiver.backlog:,}{rejected}"


def _last_error(receiver: Receiver) -> str:
    return receiver.last_error and f"{local_time(receiver.last_error_time)}: {receiver.last_error}"


COLUMNS: TableColumns = {
    "receiver": lambda receiver: receiver.receiver_id,
    "address": lambda receiver: f"{receiver.address} {receiver.topic}".strip(),
    "lists": lambda receiver: ", ".join(receiver.watchlists) or "all",
    "events": lambda receiver: ", ".join(receiver.event_types) or "all",
    "backlog": _backlog,
    "last success": lambda receiver: time_if_set(receiver, "last_success_time"),
    "last error": _last_error,
}


@receivers.command("list")
def list_receivers(server: Server = "", as_json: Json = False) -> None:
    """List the receivers, and how each is doing."""
    with connect(server, as_json) as (client, output):
        empty = "There are no receivers: run `stillwatch receivers add NAME ADDRESS`"
        output.table(client.receivers(), COLUMNS, empty)


@receivers.command()
def add(
    name: str,
    address: Annotated[str, typer.Argument(help=ADDRESS)],
    topic: Annotated[
        str, typer.Option("--topic", "--subject", help="The MQTT topic or the NATS subject.")
    ] = "",
    acknowledged: Annotated[
        bool, typer.Option("--acknowledged", help="On NATS, wait for a reply to each event.")
    ] = False,
    password_env: PasswordEnv = None,
    password_file: PasswordFile = None,
    watchlists: Lists = None,
    events: Annotated[
        list[str] | None,
        typer.Option(
            "--event",
            metavar="TYPE",
            help="Only alert.created, alert.reviewed or person.erased; repeat for several.",
        ),
    ] = None,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Send each alert's face picture too.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Change a receiver, keeping its backlog and secret.")
    ] = False,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Add a receiver. It is sent the events from now on."""
    from stillwatch.registry.delivery.destination import PROTOCOLS
    from stillwatch.validation.addresses import full_address

    with connect(server, as_json) as (client, output):
        added = client.add_receiver(
            name,
            full_address(
                address,
                password_env or "",
                password_file or "",
                schemes=tuple(PROTOCOLS),
                what="a receiver",
            ),
            topic=topic,
            acknowledged=acknowledged,
            watchlists=watchlists or (),
            event_types=events or (),
            include_pictures=pictures,
            replace=replace,
        )
        text = f"{added.receiver.receiver_id} is at {COLUMNS['address'](added.receiver)}."
        if added.secret:
            text += f"\nIts signing secret, which is not shown again: {added.secret}"
        output.result(text, added.receiver, secret=added.secret)
        if not server:
            output.note(
                "Events are sent while `stillwatch serve` runs on this site, "
                "or by `stillwatch receivers flush`."
            )


@receivers.command("test")
def try_receiver(name: str, server: Server = "", as_json: Json = False) -> None:
    """Send a receiver one event that names nobody."""
    with connect(server, as_json) as (client, output):
        if error := client.test_receiver(name).error:
            output.failure(name, error)
        else:
            output.result(f"{name} took the event.", receiver_id=name, delivered=True)


@receivers.command()
def flush(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="All by default.")
    ] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Send what is waiting now, rejected events too. This needs no server."""
    with connect(server, as_json) as (client, output):
        for name in names or [receiver.receiver_id for receiver in client.receivers()]:
            left = client.flush_receiver(name)
            if left.backlog:
                cause = f"; the last error was at {_last_error(left)}" if left.last_error else ""
                output.failure(name, f"{counted(left.backlog, 'event')} left{cause}")
            else:
                output.result(f"{name} has every event.", left)


@receivers.command()
def remove(name: str, yes: Yes = False, server: Server = "", as_json: Json = False) -> None:
    """Remove a receiver, with its secret and its backlog."""
    if not yes:
        typer.confirm(
            f"Remove {name}, and any events that it has yet to get?", abort=True, err=True
        )
    with connect(server, as_json) as (client, output):
        client.remove_receiver(name)
        output.result(f"Removed {name}.", receiver_id=name, removed=True)
