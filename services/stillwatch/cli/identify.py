"""`stillwatch identify`, `verify` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.connection import connect, in_bulk, scope_of
from stillwatch.cli.options import CameraName, Json, Lists, Rate, Server, parse_rate
from stillwatch.cli.output import describe_match, progress_bars, who
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.importing.files import photo_bytes
from stillwatch.importing.manifest import photos_in

if TYPE_CHECKING:
    from stillwatch.v1.types_pb2 import FaceResult


def identify(
    photos: Annotated[list[str], typer.Argument(help="Photos, or folders of them.")],
    lists: Lists = None,
    rate: Rate = "",
    camera: CameraName = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Look for every face of each photo on the watchlists."""
    scope = scope_of(lists, rate, camera)
    sources = [source for given in photos for source in _expanded(given)]
    with connect(server, as_json) as (client, output), progress_bars() as progress:
        results = in_bulk(sources, _read, lambda read: client.identify_many(read, scope))
        for done, (source, result) in enumerate(results, 1):
            progress("Identifying", done / len(sources))
            if isinstance(result, str):
                output.failure(source, result)
                continue
            faces = result.identification.faces
            lines = [
                f"{source}{f' at {face.box.x},{face.box.y}' if len(faces) > 1 else ''}: "
                + _verdict(face, who(face.match), "unknown")
                for face in faces
            ]
            text = "\n".join(lines) or f"{source}: no face"
            output.result(text, result.identification, source=source)


def verify(
    person_id: Annotated[str, typer.Argument(metavar="ID")],
    photo: str,
    rate: Rate = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Check a photo against one enrolled person."""
    wanted_rate = parse_rate(rate)
    with connect(server, as_json) as (client, output):
        try:
            face = client.verify(person_id, photo, wanted_rate)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(photo, error)
        else:
            text = _verdict(face, f"matches {who(face.match)}", f"does not match {person_id}")
            output.result(f"{photo}: {text}", face, source=photo)


def compare(
    first: str, second: str, rate: Rate = "", server: Server = "", as_json: Json = False
) -> None:
    """Check whether two photos show one person. Nothing is stored."""
    wanted_rate = parse_rate(rate)
    with connect(server, as_json) as (client, output):
        source = first
        try:
            reference, source = photo_bytes(first), second
            probe, source = photo_bytes(second), f"{first}, {second}"
            face = client.compare(reference, probe, wanted_rate)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(source, error)
        else:
            output.result(_verdict(face, "match", "no match"), face, sources=[first, second])


def _expanded(given: str) -> list[str]:
    """A folder's photos. Anything else stays as it was typed, to be reported under that name."""
    return [*map(str, photos_in(Path(given)))] or [given] if Path(given).is_dir() else [given]


def _read(source: str) -> bytes:
    if Path(source).is_dir():
        raise InvalidInputError("the folder holds no photos")
    return photo_bytes(source)


def _verdict(face: FaceResult, matched: str, unmatched: str) -> str:
    from stillwatch.v1.types_pb2 import VERDICT_TOO_POOR

    if face.HasField("match"):
        return f"{matched}, {describe_match(face.match, face.close_matches)}"
    if face.verdict == VERDICT_TOO_POOR:
        return "too poor to judge"
    if others := ", ".join(face.suppressed_person_ids):
        return f"{unmatched}; more like a rejected alert of {others}"
    if not face.threshold:
        return f"{unmatched}; nobody is listed"
    return f"{unmatched} (score {face.score:.2f}, of {face.threshold:.2f} needed)"
