"""`stillwatch people`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Json, Lists, OneList, Server, Yes, check_writable
from stillwatch.cli.output import counted, local_time
from stillwatch.drafts import private_file, write_private
from stillwatch.errors import ForbiddenError, NotFoundError

people = typer.Typer(help="See, change, export and remove enrolled people.")

PersonId = Annotated[str, typer.Argument(metavar="ID")]

PERSON: dict[str, Callable[[Any], object]] = {
    "id": lambda person: person.person_id,
    "name": lambda person: person.name,
    "lists": lambda person: ", ".join(person.watchlists),
    "faces": lambda person: person.face_count,
    "enrolled": lambda person: local_time(person.create_time),
    "expires": lambda person: local_time(person.expire_time) if person.expire_time.seconds else "",
    "reason": lambda person: person.reason,
}


@people.command("list")
def list_people(
    watchlist: OneList = "",
    search: Annotated[str, typer.Option(help="Only ids or names that contain this.")] = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List the enrolled people."""
    with connect(server, as_json) as (client, output):
        output.table(client.people(watchlist, search), PERSON, "There is nobody to list.")


@people.command()
def show(
    person_id: PersonId,
    picture: Annotated[
        Path | None, typer.Option(metavar="OUT.JPG", help="Save their first stored face.")
    ] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Show one person."""
    with connect(server, as_json) as (client, output):
        found = client.person(person_id, include_pictures=bool(picture))
        output.table([found.person], PERSON, "")
        if picture:
            check_writable(picture)
            write_private(picture, found.pictures[0])


@people.command()
def update(
    person_id: PersonId,
    name: Annotated[str | None, typer.Option(help="Their new name.")] = None,
    watchlists: Lists = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why they are listed.")] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DATE", help="When they are erased, or `never`.")
    ] = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Change a person's name, reason or expiry date, or set their watchlists."""
    from stillwatch.dates import parse_expiry

    with connect(server, as_json) as (client, output):
        person = client.update_person(
            person_id,
            name=name,
            watchlists=watchlists or (),
            reason=reason,
            expires=None if expires is None else parse_expiry(expires) or "never",
        )
        output.table([person], PERSON, "")


@people.command()
def export(
    person_id: PersonId,
    file: Annotated[Path, typer.Argument(metavar="OUT.ZIP")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite OUT.ZIP.")] = False,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Save all that is held on a person: record, faces, templates, alerts and audit entries."""
    from zipfile import ZIP_DEFLATED, ZipFile

    check_writable(file, replace)
    with connect(server, as_json) as (client, output):
        with private_file(file) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
            for part in client.export_person(person_id):
                archive.writestr(part.path, part.content)
        files = len(archive.namelist())
        output.result(
            f"Wrote {counted(files, 'file')} to {file}. Read its README.txt before passing it on.",
            person_id=person_id,
            file=str(file),
            files=files,
        )


@people.command()
def remove(
    person_ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    yes: Yes = False,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Erase people, with their faces and alerts."""
    if not yes:
        question = f"Erase {', '.join(person_ids)}, with their faces and alerts?"
        typer.confirm(question, abort=True, err=True)
    with connect(server, as_json) as (client, output):
        for number, person_id in enumerate(person_ids, 1):
            try:
                client.remove_person(person_id, more_follow=number < len(person_ids))
            except (ForbiddenError, NotFoundError) as error:
                output.failure(person_id, error)
            else:
                output.result(f"Removed {person_id}.", person_id=person_id, removed=True)
