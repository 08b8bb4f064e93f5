"""`stillwatch keys`."""

from typing import Annotated, Literal

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Lists, Server
from stillwatch.cli.output import TableColumns, enum_words, local_time, time_if_set
from stillwatch.errors import InvalidInputError

keys = typer.Typer(help="Make and revoke API keys.")


COLUMNS: TableColumns = {
    "id": lambda key: key.key_id,
    "holder": lambda key: key.holder,
    "role": lambda key: enum_words(key, "role").replace(" ", "-"),
    "lists": lambda key: ", ".join(key.watchlists) or "all",
    "made": lambda key: local_time(key.create_time),
    "revoked": lambda key: time_if_set(key, "revoke_time"),
}


@keys.command("list")
def list_keys(server: Server = "", as_json: Json = False) -> None:
    """List the keys, revoked ones too."""
    with connect(server, as_json) as (client, output):
        empty = "There are no keys, so calls on loopback need none."
        output.table(client.api_keys(), COLUMNS, empty)


@keys.command()
def create(
    holder: Annotated[str, typer.Argument(help="Who holds it, as the audit log will name them.")],
    role: Annotated[Literal["admin", "operator", "read-only"], typer.Option()],
    lists: Lists = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Make a key, and print it once. --list limits it to some watchlists."""
    from stillwatch.v1.access_pb2 import Role

    with connect(server, as_json) as (client, output):
        first = not client.api_keys()
        number = Role.Value(f"ROLE_{role.upper().replace('-', '_')}")
        made = client.create_key(holder, number, lists or ())
        output.result(made.secret, made, key_id=made.key.key_id)
        text = (
            f"That is the {role} key of {made.key.holder}, with the id {made.key.key_id}. It is "
            "not shown again. Give it to the console, or set it as STILLWATCH_KEY."
        )
        output.note(f"{text} From now on, every call to a gateway needs a key." if first else text)


@keys.command()
def revoke(
    key: Annotated[str, typer.Argument(help="Its id, or its holder if they have only one.")],
    server: Server = "",
    as_json: Json = False,
) -> None:
    """End a key for good."""
    with connect(server, as_json) as (client, output):
        held = [
            each.key_id
            for each in client.api_keys()
            if key in (each.key_id, each.holder) and not each.HasField("revoke_time")
        ]
        if len(held) > 1:
            raise InvalidInputError(f"{key} holds several keys; name one of {', '.join(held)}")
        revoked = client.revoke_key(held[0] if held else key)
        output.result(f"Revoked the key {revoked.key_id} of {revoked.holder}.", revoked)
