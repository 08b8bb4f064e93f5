"""`stillwatch cameras`."""

from collections.abc import Callable
from typing import Any

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Rate, Server, parse_rate
from stillwatch.cli.output import percent

cameras = typer.Typer(help="Give cameras settings of their own.")

CAMERA: dict[str, Callable[[Any], object]] = {
    "camera": lambda camera: camera.camera_id,
    "false-alarm rate": lambda camera: (
        percent(camera.false_alarm_rate) if camera.false_alarm_rate else "the site's"
    ),
}


@cameras.command("list")
def list_cameras(server: Server = "", as_json: Json = False) -> None:
    """List the cameras."""
    with connect(server, as_json) as (client, output):
        output.table(client.cameras(), CAMERA, "No camera has settings of its own.")


@cameras.command("set")
def set_camera(name: str, rate: Rate = "", server: Server = "", as_json: Json = False) -> None:
    """Set what applies when a command names this camera with --camera."""
    from stillwatch.v1.cameras_pb2 import Camera

    camera = Camera(camera_id=name, false_alarm_rate=parse_rate(rate))
    with connect(server, as_json) as (client, output):
        output.table([client.put_camera(camera)], CAMERA, "")


@cameras.command()
def remove(name: str, server: Server = "", as_json: Json = False) -> None:
    """Remove a camera's settings. Its alerts stay."""
    with connect(server, as_json) as (client, output):
        client.remove_camera(name)
        output.result(f"Removed {name}.", camera_id=name, removed=True)
