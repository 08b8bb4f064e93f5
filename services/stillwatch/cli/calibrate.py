"""`stillwatch calibrate` and `stillwatch rebuild`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stillwatch.cli.bulk_enroll import entries_in
from stillwatch.cli.connection import connect, in_bulk
from stillwatch.cli.options import CameraName, Encoding, Json, Server, parse_option
from stillwatch.cli.output import Output, ReportProgress, counted, progress_bars
from stillwatch.errors import InvalidInputError, NotReadyError, TooLargeError
from stillwatch.importing.files import photo_bytes
from stillwatch.importing.manifest import is_video
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.validation.identifiers import terminal_safe

if TYPE_CHECKING:
    from stillwatch.client import Client
    from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest

RecognizerName = Annotated[
    str,
    typer.Option(
        "--recognizer",
        metavar="NAME",
        help="Use deep, esvm, gabor or eigenfaces, starting from its default options.",
    ),
]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="One of its options; repeat for several."),
]


def calibrate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Videos, photos or folders of passers-by. No labels are needed."),
    ] = None,
    camera: CameraName = "",
    erase: Annotated[
        bool,
        typer.Option(
            "--erase",
            help="Do without the faces stored so far, or the camera's, and erase them on success.",
        ),
    ] = False,
    recognizer: RecognizerName = "",
    option: Options = None,
    encoding: Encoding = DEFAULT_ENCODING,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Store faces of passers-by, learn the site from all those stored, and refit everyone."""
    if not paths and not erase:
        raise InvalidInputError("name videos or folders of passers-by, or give --erase")
    options = dict(map(parse_option, option or []))
    with connect(server, as_json, rebuilding=True) as (client, output), progress_bars() as progress:
        files = [entry.path for entry in entries_in(paths or [], encoding, output)]
        marked = client.erase_calibration(camera or None, mark_only=True) if erase else 0
        if paths:
            status = client.status()
            if (
                status.active.calibration_faces > sum(status.calibration_faces.values())
                and not erase
            ):
                output.note(
                    "Faces of the last calibration have expired, and what they taught is not "
                    "carried over. Give every camera's passers-by again."
                )
            faces = _upload(client, files, camera, output, progress)
            output.note(f"Found {counted(faces, 'face')}.")
            if erase and output.failures:
                raise InvalidInputError("nothing was erased, since some new files cannot be read")
            if not faces:
                raise InvalidInputError("there is nothing new to learn from")
        _rebuild(client, recognizer, options, output, progress, erase)
        if erase:
            output.note(f"Erased {counted(marked, 'face')}.")


def rebuild(
    recognizer: RecognizerName = "",
    option: Options = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Switch recognizer or options, or finish an interrupted rebuild. Screening goes on."""
    options = dict(map(parse_option, option or []))
    with connect(server, as_json, rebuilding=True) as (client, output), progress_bars() as progress:
        _rebuild(client, recognizer, options, output, progress)


def _with_settings(
    client: Client, recognizer: str, options: dict[str, Any], output: Output
) -> tuple[str, dict[str, Any] | None]:
    """The recognizer and options to ask for, with the environment filling in what was not given."""
    from stillwatch.settings import read_settings

    configured = os.environ.get("STILLWATCH_RECOGNIZER", "")
    defaults = read_settings().recognizer_options
    if defaults and (not recognizer or configured in ("", recognizer)):
        output.note(f"STILLWATCH_RECOGNIZER_OPTIONS sets {', '.join(defaults)}.")
        options = defaults | options
    if configured and not recognizer:
        # Naming the recognizer that is in use would reset its options, which nobody has asked for.
        status = client.status()
        interrupted = status.HasField("building") and not status.building.HasField("failure")
        if configured != (status.building if interrupted else status.active).recognizer:
            recognizer = configured
    return recognizer, options or None


def _upload(
    client: Client, files: list[Path], camera: str, output: Output, progress: ReportProgress
) -> int:
    from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest

    photos = [path for path in files if not is_video(path)]
    # With several folders, each is usually one person, so it serves as a group.
    by_folder = len({path.parent for path in photos}) > 1

    def request(path: Path) -> AddCalibrationPhotosRequest:
        group = terminal_safe(str(path.parent.absolute())) if by_folder else ""
        return AddCalibrationPhotosRequest(photo=photo_bytes(path), group=group, camera=camera)

    faces = done = 0
    for done, (path, result) in enumerate(in_bulk(photos, request, client.add_calibration_photos)):
        progress("Finding faces", done / len(files))
        if isinstance(result, str):
            output.failure(str(path), result)
        else:
            faces += result.faces
    for done, path in enumerate(filter(is_video, files), len(photos)):
        progress("Finding faces", done / len(files))
        try:
            faces += client.add_calibration_video(path, camera)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(str(path), error)
    progress("Finding faces", 1)
    return faces


def _rebuild(
    client: Client,
    recognizer: str,
    options: dict[str, Any],
    output: Output,
    progress: ReportProgress,
    erase: bool = False,
) -> None:
    shown = ""
    wanted = _with_settings(client, recognizer, options, output)
    try:
        for report in client.rebuild(*wanted, erase_marked=erase):
            generation = report.generation
            if (step := (generation.step or "starting").capitalize()) != shown:
                progress(shown, 1)
            progress(shown := step, 1 if report.done else min(generation.share_done, 0.999))
    except InvalidInputError, NotReadyError:
        output.note("The site goes on as before, and nothing was erased.")
        raise
    output.result(
        f"Now using {generation.recognizer}, calibrated on "
        f"{counted(generation.calibration_faces, 'face')} (generation {generation.number}).",
        generation,
    )
