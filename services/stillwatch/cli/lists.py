"""`stillwatch lists`."""

from typing import Annotated

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Server
from stillwatch.cli.output import TableColumns, counted
from stillwatch.cli.sync import sync
from stillwatch.errors import InvalidInputError

lists = typer.Typer(help="Manage watchlists.")
lists.command()(sync)

COLUMNS: TableColumns = {
    "list": lambda each: each.watchlist_id,
    "people": lambda each: each.person_count,
    "no usable photo": lambda each: each.no_photo_count,
    "left": lambda each: each.left_count,
}


@lists.command("list")
def list_watchlists(server: Server = "", as_json: Json = False) -> None:
    """List the watchlists."""
    with connect(server, as_json) as (client, output):
        output.table(client.watchlists(), COLUMNS, "There are no watchlists.")


@lists.command()
def create(name: str, server: Server = "", as_json: Json = False) -> None:
    """Make an empty watchlist."""
    with connect(server, as_json) as (client, output):
        client.create_watchlist(name)
        output.result(f"Made the watchlist {name}.", watchlist_id=name)


@lists.command()
def rename(name: str, new_name: str, server: Server = "", as_json: Json = False) -> None:
    """Rename a watchlist. Its people, cameras, keys and receivers follow."""
    with connect(server, as_json) as (client, output):
        renamed = client.rename_watchlist(name, new_name)
        output.result(f"Renamed the watchlist {name} to {renamed.watchlist_id}.", renamed)
        output.note("Change the name in any sync job, manifest or camera file that has it.")


@lists.command()
def move(
    source: Annotated[str, typer.Argument(metavar="FROM")],
    target: Annotated[str, typer.Argument(metavar="TO")],
    person_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="In place of ids.")] = False,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Move people from one watchlist to another. If one of them cannot be moved, none is."""
    if bool(person_ids) == everyone:
        raise InvalidInputError("give either the ids of the people to move, or --everyone")
    with connect(server, as_json) as (client, output):
        moved = client.move_people(source, target, person_ids or (), everyone=everyone)
        output.result(
            f"Moved {counted(moved, 'person', 'people')} from {source} to {target}.",
            from_watchlist=source,
            to_watchlist=target,
            moved=moved,
        )


@lists.command()
def delete(name: str, server: Server = "", as_json: Json = False) -> None:
    """Delete a watchlist that nobody is on."""
    with connect(server, as_json) as (client, output):
        client.delete_watchlist(name)
        output.result(f"Deleted the watchlist {name}.", watchlist_id=name, removed=True)
