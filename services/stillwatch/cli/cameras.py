"""`stillwatch cameras`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Encoding, Json, Lists, Rate, Server, check_writable
from stillwatch.cli.output import Output, TableColumns, counted, enum_words, percent, time_if_set
from stillwatch.errors import InvalidInputError
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.private_files import write_private

if TYPE_CHECKING:
    from stillwatch.v1.cameras_pb2 import Camera, TestCameraResponse

cameras = typer.Typer(help="Add cameras for `stillwatch serve` to screen, and see how they are.")


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning, show_default=False)


ADDRESS = "An rtsp://, rtsps://, http:// or https:// address."
PasswordEnv = Annotated[str | None, _option("VARIABLE", "Take the password from this variable.")]
PasswordFile = Annotated[str | None, _option("FILE", "Take the password from this file.")]
RegionOption = Annotated[
    str | None, _option("X,Y,W,H", "The part to search, in shares: 0.5,0,0.5,1 is the right half.")
]
Rotation = Annotated[int | None, _option("DEGREES", "Turn the picture clockwise: 90, 180 or 270.")]
SmallestFace = Annotated[int | None, _option("PIXELS", "The narrowest face to look for.")]


def _state(camera: Camera) -> str:
    return enum_words(camera.status, "state") + (" (idle)" if camera.status.idle else "")


def _if_streaming(describe: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda camera: describe(camera.status) if camera.status.frames else ""


COLUMNS: TableColumns = {
    "camera": lambda camera: camera.camera_id,
    "state": _state,
    "frames/s": _if_streaming(lambda status: f"{status.frame_rate:.1f}"),
    "lag": _if_streaming(lambda status: f"{status.lag_seconds:.2f} s"),
    "dropped": _if_streaming(lambda status: f"{status.dropped_frames / status.frames:.1%}"),
    "usable faces": _if_streaming(
        lambda status: f"{status.usable_share:.0%}" if status.tracks else "none seen"
    ),
    "false-alarm rate": lambda camera: (
        percent(camera.false_alarm_rate) if camera.false_alarm_rate else "the site's"
    ),
    "problem": lambda camera: camera.status.problem,
}
DETAILS: TableColumns = COLUMNS | {
    "source": lambda camera: camera.source,
    "watchlists": lambda camera: ", ".join(camera.watchlists) or "all",
    "region": lambda camera: (
        f"{camera.region.x:g},{camera.region.y:g},{camera.region.width:g},{camera.region.height:g}"
        if camera.HasField("region")
        else ""
    ),
    "rotation": lambda camera: camera.rotation,
    "smallest face": lambda camera: camera.smallest_face,
    "picture": _if_streaming(lambda status: f"{status.width}x{status.height}"),
    "extractor": lambda camera: camera.status.extractor,
    "cost": _if_streaming(lambda status: f"{status.cost:.3f} cores" if status.cost else ""),
    "tracks": lambda camera: camera.status.tracks,
    "reconnects": lambda camera: camera.status.reconnects,
    "waiting faces": lambda camera: camera.status.waiting_faces,
    "lost faces": lambda camera: camera.status.lost_faces,
    "last frame": lambda camera: time_if_set(camera.status, "last_frame_time"),
    "last face": lambda camera: time_if_set(camera.status, "last_face_time"),
}


@cameras.command("list")
def list_cameras(server: Server = "", as_json: Json = False) -> None:
    """List the cameras, and how each is doing."""
    with connect(server, as_json) as (client, output):
        empty = "There are no cameras: run `stillwatch cameras add NAME ADDRESS`"
        output.table(client.cameras(), COLUMNS, empty)


@cameras.command()
def show(name: str, server: Server = "", as_json: Json = False) -> None:
    """Show a camera's settings and status."""
    with connect(server, as_json) as (client, output):
        _show(client.camera(name), output)


@cameras.command()
def add(
    name: str,
    address: Annotated[str, typer.Argument(help=f"{ADDRESS} Without one, only settings.")] = "",
    password_env: PasswordEnv = None,
    password_file: PasswordFile = None,
    watchlists: Lists = None,
    region: RegionOption = None,
    rotation: Rotation = None,
    smallest_face: SmallestFace = None,
    false_alarm_rate: Rate = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Add a camera. It is screened for as long as `stillwatch serve` runs."""
    camera = _camera(name, locals())
    with connect(server, as_json) as (client, output):
        _show(client.put_camera(camera, only_new=True), output)
        if address and not server:
            output.note("It is screened while `stillwatch serve` runs on this site.")


@cameras.command("set")
def set_camera(
    name: str,
    address: Annotated[str | None, _option("URL", f"{ADDRESS} '' stops screening.")] = None,
    password_env: PasswordEnv = None,
    password_file: PasswordFile = None,
    watchlists: Lists = None,
    all_lists: Annotated[bool, typer.Option("--all-lists", help="Search everyone.")] = False,
    region: RegionOption = None,
    rotation: Rotation = None,
    smallest_face: SmallestFace = None,
    false_alarm_rate: Annotated[
        str | None, _option("RATE", "Such as 0.1%. '' goes back to the site's rate.")
    ] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Change the given settings, and keep the others. A new name adds a camera."""
    if all_lists and watchlists:
        raise InvalidInputError("give --list or --all-lists, not both")
    if address is None and (password_env or password_file):
        raise InvalidInputError("a password is stored in the address, so give --address too")
    options: dict[str, Any] = locals() | {"watchlists": [] if all_lists else watchlists}
    camera = _camera(name, options)
    fields = [each for each in camera.DESCRIPTOR.fields_by_name if options.get(each) is not None]
    if not fields:
        raise InvalidInputError("name a setting to change; --help lists them")
    with connect(server, as_json) as (client, output):
        _show(client.put_camera(camera, fields=fields), output)


@cameras.command()
def remove(name: str, server: Server = "", as_json: Json = False) -> None:
    """Remove a camera. Its alerts stay."""
    with connect(server, as_json) as (client, output):
        client.remove_camera(name)
        output.result(f"Removed {name}.", camera_id=name, removed=True)


@cameras.command()
def apply(
    file: Annotated[Path, typer.Argument(help="YAML, as docs/guides/cameras.md describes.")],
    prune: Annotated[bool, typer.Option("--prune", help="Remove every other camera.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    encoding: Encoding = DEFAULT_ENCODING,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Declare many cameras at once. If one is at fault, none changes."""
    from stillwatch.cli.camera_file import read_camera_file

    declared = read_camera_file(file, encoding)
    with connect(server, as_json) as (client, output):
        done = client.apply_cameras(declared, prune=prune, dry_run=dry_run)
        lines = [
            f"{'would be ' * dry_run}{change}: {', '.join(names)}"
            for change in ("added", "changed", "removed")
            if (names := getattr(done, change))
        ]
        output.result("\n".join([*lines, f"{len(done.unchanged):,} unchanged"]), done)


@cameras.command("test")
def try_camera(
    camera: Annotated[str, typer.Argument(help="A camera's name, or an address to try.")],
    seconds: Annotated[float, typer.Option(min=1, max=60, help="How long to watch.")] = 5,
    password_env: PasswordEnv = None,
    password_file: PasswordFile = None,
    region: RegionOption = None,
    rotation: Rotation = None,
    smallest_face: SmallestFace = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Watch a camera briefly, from an extractor, and say what it shows. It raises no alert."""
    address = camera if "://" in camera else ""
    if not address and any([password_env, password_file, region, rotation, smallest_face]):
        raise InvalidInputError("a stored camera is tested with its own settings; give no others")
    tried = _camera("" if address else camera, locals())
    with connect(server, as_json) as (client, output):
        found = client.test_camera(tried, seconds)
        output.result(_describe(found), found)


@cameras.command()
def picture(
    name: str,
    out: Annotated[Path, typer.Argument(metavar="OUT.JPG", help="The file to write.")],
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Save a camera's current picture, with the faces of unlisted people blurred."""
    if out.suffix.lower() not in (".jpg", ".jpeg"):
        raise InvalidInputError(f"the picture is a JPEG, so {out.name!r} has to end in .jpg")
    check_writable(out)
    with connect(server, as_json) as (client, output):
        taken = client.camera_picture(name)
        write_private(out, taken.picture)
        if taken.problem:
            output.note(f"Every face is blurred, since none could be matched: {taken.problem}")
        shown = counted(taken.faces_shown, "listed face")
        output.result(
            f"Wrote {out}, with {shown} in view.",
            camera_id=name,
            path=str(out),
            faces_shown=taken.faces_shown,
            problem=taken.problem,
        )


def _camera(name: str, options: dict[str, Any]) -> Camera:
    from stillwatch.cli.camera_file import Declaration, camera_of

    return camera_of({key: options.get(key) for key in Declaration.model_fields} | {"id": name})


def _show(camera: Camera, output: Output) -> None:
    lines = (f"{name}: {value}" for name, read in DETAILS.items() if (value := read(camera)))
    output.result("\n".join(lines), camera)


def _describe(found: TestCameraResponse) -> str:
    keyframes = (
        f"a keyframe every {found.keyframe_seconds:.1f} s"
        if found.keyframe_seconds
        else "keyframes too far apart to time"
    )
    faces = (
        f"{counted(found.tracks, 'track')}, with faces about {found.face_width} px wide at best."
        if found.tracks
        else "No face was seen; have someone walk past."
    )
    return (
        f"{found.source} sends {found.codec}, {found.width}x{found.height}, "
        f"{found.frame_rate:.0f} frames a second, {keyframes}.\n{faces}"
    )
