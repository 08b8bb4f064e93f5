"""`stillwatch audit`."""

from itertools import islice
from typing import Annotated, Literal

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Limit, Server, Time, parse_period
from stillwatch.cli.output import TableColumns, enum_words, local_time

ActionName = Literal["enrolled", "searched", "viewed", "reviewed", "exported", "erased", "changed"]


COLUMNS: TableColumns = {
    "time": lambda entry: local_time(entry.time),
    "who": lambda entry: entry.actor,
    "did": lambda each: f"failed: {each.failure}" if each.failure else enum_words(each, "action"),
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
        output.table(islice(client.audit(only), limit), COLUMNS, "There are no entries to list.")
