"""`stillwatch lists`."""

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Server
from stillwatch.cli.sync import sync

lists = typer.Typer(help="Manage watchlists.")
lists.command()(sync)


@lists.command("list")
def list_watchlists(server: Server = "", as_json: Json = False) -> None:
    """List the watchlists."""
    with connect(server, as_json) as (client, output):
        output.table(
            client.watchlists(),
            {"list": lambda each: each.watchlist_id, "people": lambda each: each.person_count},
            "There are no watchlists.",
        )


@lists.command()
def create(name: str, server: Server = "", as_json: Json = False) -> None:
    """Make an empty watchlist."""
    with connect(server, as_json) as (client, output):
        client.create_watchlist(name)
        output.result(f"Made the watchlist {name}.", watchlist_id=name)


@lists.command()
def delete(name: str, server: Server = "", as_json: Json = False) -> None:
    """Delete a watchlist that nobody is on."""
    with connect(server, as_json) as (client, output):
        client.delete_watchlist(name)
        output.result(f"Deleted the watchlist {name}.", watchlist_id=name, removed=True)
