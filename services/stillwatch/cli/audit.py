"""`stillwatch audit`."""

from collections.abc import Callable
from itertools import islice
from typing import Annotated, Any, Literal

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Limit, Server, Time, parse_period
from stillwatch.cli.output import local_time

ActionName = Literal["enrolled", "searched", "viewed", "reviewed", "exported", "erased", "changed"]


def _action(entry: Any) -> str:
    from stillwatch.v1.access_pb2 import Action

    return f"failed: {entry.failure}" if entry.failure else Action.Name(entry.action)[7:].lower()


ENTRY: dict[str, Callable[[Any], object]] = {
    "time": lambda entry: local_time(entry.time),
    "who": lambda entry: entry.actor,
    "did": _action,
    "call": lambda entry: entry.method,
    "person": lambda entry: entry.person_id,
    "details": lambda entry: entry.details[:200],
}


def audit(
    actor: Annotated[str, typer.Option(metavar="NAME", help="Only this key holder's.")] = "",
    action: Annotated[ActionName | None, typer.Option(help="Only this kind.")] = None,
    person: Annotated[str, typer.Option(metavar="ID", help="Only those about this person.")] = "",
    since: Time = "",
    until: Time = "",
    limit: Limit = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List who did what, newest first."""
    from stillwatch.v1.access_pb2 import Action
    from stillwatch.v1.audit_pb2 import ListAuditEntriesRequest

    only = ListAuditEntriesRequest(
        actor=actor,
        action=Action.Value(f"ACTION_{(action or 'unspecified').upper()}"),
        person_id=person,
        **parse_period(since, until),
    )
    with connect(server, as_json) as (client, output):
        output.table(islice(client.audit(only), limit), ENTRY, "There are no entries to list.")
