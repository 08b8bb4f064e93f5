"""`stillwatch receivers`."""

import typer

from stillwatch.cli.options import Json, Server

receivers = typer.Typer(help="Send alerts to webhooks, NATS and MQTT.")


@receivers.command("list")
def list_receivers(server: Server = "", as_json: Json = False) -> None:
    """List the receivers."""
