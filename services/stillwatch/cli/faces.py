"""The commands that list, remove and add a person's faces one by one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.bulk_enroll import note_warnings
from stillwatch.cli.connection import connect
from stillwatch.cli.options import Force, Json, PersonId, Server, check_writable
from stillwatch.cli.output import TableColumns, counted, enum_words, who
from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.private_files import write_private

if TYPE_CHECKING:
    from stillwatch.v1.people_pb2 import PersonFace


def _source(face: PersonFace) -> str:
    kind = enum_words(face, "source")
    return f"{kind} {face.alert_id or 'with SHA-256 ' + face.file_digest[:12]}"


COLUMNS: TableColumns = {"face": lambda face: face.face_id, "from": _source}


def faces(
    person_id: PersonId,
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save each face there, as FACE.jpg.")
    ] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List the faces that a person is recognized by."""
    with connect(server, as_json) as (client, output):
        found = client.faces(person_id)
        output.table(found, COLUMNS, f"{person_id} has no usable photo.")
        if pictures and found:
            try:
                pictures.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InvalidInputError(f"{pictures} cannot be made: {error.strerror}") from None
            for face in found:
                check_writable(path := pictures / f"{face.face_id}.jpg")
                write_private(path, face.picture)
            output.note(f"Wrote {counted(len(found), 'picture')} to {pictures}.")


def remove_face(
    person_id: PersonId,
    face_ids: Annotated[
        list[str], typer.Argument(metavar="FACE...", help="As `people faces` lists them.")
    ],
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Erase some of a person's faces. The person stays listed."""
    with connect(server, as_json) as (client, output):
        for face_id in face_ids:
            try:
                person = client.remove_face(person_id, face_id)
            except (InvalidInputError, NotFoundError) as error:
                output.failure(face_id, error)
                continue
            left = counted(person.face_count, "face")
            state = (
                f"has {left} left" if person.face_count else "is not watched until given a photo"
            )
            output.result(f"Removed {face_id}; {who(person)} {state}.", person, face_id=face_id)


def add_face(
    alert_id: Annotated[str, typer.Argument(metavar="ID", help="The alert's.")],
    force: Force = False,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Enroll an alert's face as a further face of its person. It stays when the alert expires."""
    with connect(server, as_json) as (client, output):
        result = client.add_alert_face(alert_id, force=force)
        person = result.person
        output.result(
            f"{who(person)} has {counted(person.face_count, 'face')}, with that of this alert.",
            result,
            alert_id=alert_id,
            person_id=person.person_id,
        )
        note_warnings(alert_id, result, output)
