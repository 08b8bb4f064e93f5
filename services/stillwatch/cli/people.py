"""`stillwatch people`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.connection import REFUSALS, connect
from stillwatch.cli.options import Json, Lists, OneList, PersonId, Server, Yes, check_writable
from stillwatch.cli.output import TableColumns, counted, enum_words, local_time, who
from stillwatch.errors import ForbiddenError, NotFoundError
from stillwatch.private_files import private_file, write_private

if TYPE_CHECKING:
    from stillwatch.client.people import Expiry
    from stillwatch.v1.people_pb2 import Person

people = typer.Typer(help="See, change, export and remove enrolled people.")

PersonIds = Annotated[list[str], typer.Argument(metavar="ID...")]
Expires = Annotated[str | None, typer.Option(metavar="DATE", help="When they leave, or `never`.")]


def _state(person: Person) -> str:
    state = enum_words(person, "state")
    if person.HasField("leave_time"):
        left, erased = local_time(person.leave_time), local_time(person.erase_time)
        return f"{state} {left}; to be erased {erased}"
    return f"{state}: {person.photo_problem}" if person.photo_problem else state


COLUMNS: TableColumns = {
    "id": lambda person: person.person_id,
    "name": lambda person: person.name,
    "lists": lambda person: ", ".join(person.watchlists),
    "faces": lambda person: person.face_count,
    "enrolled": lambda person: local_time(person.create_time),
    "expires": lambda person: local_time(person.expire_time) if person.expire_time.seconds else "",
    "reason": lambda person: person.reason,
    "state": _state,
}


@people.command("list")
def list_people(
    watchlist: OneList = "",
    search: Annotated[str, typer.Option(help="Only ids or names that contain this.")] = "",
    no_photo: Annotated[
        bool, typer.Option("--no-photo", help="Only those with no usable photo.")
    ] = False,
    left: Annotated[
        bool, typer.Option("--left", help="Those who have left, and are not erased yet.")
    ] = False,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """List the enrolled people."""
    from stillwatch.client.people import LEFT_STATES
    from stillwatch.v1.people_pb2 import PERSON_STATE_NO_USABLE_PHOTO

    states = [PERSON_STATE_NO_USABLE_PHOTO] * no_photo + [*LEFT_STATES] * left
    with connect(server, as_json) as (client, output):
        found = client.people(watchlist, search, states=states)
        output.table(found, COLUMNS, "There is nobody to list.")
        if not states and next(client.people(watchlist, search, states=LEFT_STATES), None):
            output.note("Others have left, and can still be put back; --left lists them.")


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
        output.table([found.person], COLUMNS, "")
        if picture:
            if not found.pictures:
                raise NotFoundError(f"{person_id} has no usable photo, so there is none to save")
            check_writable(picture)
            write_private(picture, found.pictures[0])


@people.command()
def update(
    person_id: PersonId,
    name: Annotated[str | None, typer.Option(help="Their new name.")] = None,
    watchlists: Lists = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why they are listed.")] = None,
    expires: Expires = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Change a person's name, reason or expiry date, or set their watchlists."""
    with connect(server, as_json) as (client, output):
        person = client.update_person(
            person_id,
            name=name,
            watchlists=watchlists or (),
            reason=reason,
            expires=_expiry(expires),
        )
        output.table([person], COLUMNS, "")


@people.command()
def unlist(
    person_ids: PersonIds, watchlist: OneList = "", server: Server = "", as_json: Json = False
) -> None:
    """Take people off the watchlists. Until they are erased, `reinstate` puts them back."""
    with connect(server, as_json) as (client, output):
        for number, person_id in enumerate(person_ids, 1):
            try:
                done = client.unlist_person(
                    person_id, watchlist, more_follow=number < len(person_ids)
                )
            except REFUSALS as error:
                output.failure(person_id, error)
                continue
            if done.erased:
                state = "erased, since this site keeps nobody who has left"
            elif done.person.HasField("leave_time"):
                state = _state(done.person)
            else:
                state = f"still on {', '.join(done.person.watchlists)}"
            output.result(f"{person_id}: {state}", done, person_id=person_id)


@people.command()
def reinstate(
    person_ids: PersonIds,
    watchlists: Lists = None,
    expires: Expires = None,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Put back people who have left, with their faces and alerts, by default on their old lists."""
    expiry = _expiry(expires)
    with connect(server, as_json) as (client, output):
        for person_id in person_ids:
            try:
                person = client.reinstate_person(
                    person_id, watchlists=watchlists or (), expires=expiry
                )
            except REFUSALS as error:
                output.failure(person_id, error)
            else:
                output.result(f"{who(person)} is back on {', '.join(person.watchlists)}.", person)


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
    person_ids: PersonIds, yes: Yes = False, server: Server = "", as_json: Json = False
) -> None:
    """Erase people at once and for good, with their faces and alerts."""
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


def _expiry(text: str | None) -> Expiry:
    from stillwatch.importing.dates import parse_expiry

    return None if text is None else parse_expiry(text) or "never"
