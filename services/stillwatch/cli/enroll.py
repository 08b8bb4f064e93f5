"""`stillwatch enroll`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.options import Encoding, Force, Json, Lists, Server
from stillwatch.cli.output import Output, counted, progress_bars, who
from stillwatch.cli.sending import EnrollOptions, note_unused_columns, note_warnings, send_entries
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.importing.dates import parse_expiry
from stillwatch.importing.manifest import Entry, is_video, read_entries
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.validation.identifiers import clean_text, folded, shown_name

if TYPE_CHECKING:
    from stillwatch.client import Client
    from stillwatch.v1.people_pb2 import Person


def enroll(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="Photos, videos of one person, folders or CSV manifests. "
            "A file's stem, or its sub-folder, is the person's id."
        ),
    ],
    person_id: Annotated[
        str, typer.Option("--id", metavar="ID", help="Enroll every file as this one person.")
    ] = "",
    name: Annotated[str, typer.Option(help="That person's name.")] = "",
    lists: Lists = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why these people are listed.")] = "",
    expires: Annotated[
        str,
        typer.Option(metavar="DATE", help="They leave after this day, such as 2028-01-31."),
    ] = "",
    new: Annotated[bool, typer.Option("--new", help="Refuse an id that is taken.")] = False,
    existing: Annotated[
        bool, typer.Option("--existing", help="Refuse an id that nobody listed has.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the faces that these people have.")
    ] = False,
    force: Force = False,
    face_at: Annotated[
        str, typer.Option(metavar="X,Y", help="A pixel in the face to take, of several in a photo.")
    ] = "",
    encoding: Encoding = DEFAULT_ENCODING,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Add people to the watchlists, or photos to people."""
    from stillwatch.v1.enrollment_pb2 import Outcome

    if new and existing:
        raise InvalidInputError("give --new or --existing, not both")
    expire_time, name = parse_expiry(expires), clean_text(name, "name")
    options = EnrollOptions(
        replace, "new" if new else "existing" if existing else None, force, _point(face_at)
    )
    with connect(server, as_json) as (client, output), progress_bars() as progress:
        entries = [
            changed(
                entry,
                person_id=person_id or entry.person_id,
                id_is_file_name=entry.id_is_file_name and not (person_id or existing),
                name=name or entry.name,
                reason=reason or entry.reason,
                expires=expire_time or entry.expires,
                watchlists=(*entry.watchlists, *(lists or ())),
            )
            for entry in _entries(paths, encoding, output)
        ]
        if name and len({entry.person_id for entry in entries}) > 1:
            raise InvalidInputError("--name is for one person; give several names in a manifest")
        if face_at and (len(entries) > 1 or any(is_video(entry.path) for entry in entries)):
            raise InvalidInputError("--face-at is for one photo")
        _note_new_lists(client, entries, output)
        note_unused_columns(entries, output)
        namesakes = _namesakes(client, entries)
        checked = _without_clashes(entries, namesakes, new)
        outcomes: Counter[str] = Counter()
        accepted: set[str] = set()
        for done, (entry, result) in enumerate(send_entries(client, checked, options), 1):
            progress("Enrolling", done / len(entries))
            if isinstance(result, str):
                output.failure(entry.origin, result)
                continue
            outcome = Outcome.Name(result.outcome).removeprefix("OUTCOME_")
            outcomes[outcome] += 1
            output.result("", result, source=entry.origin, person_id=result.person.person_id)
            if not as_json:
                note_warnings(entry.origin, result, output)
            before, after = namesakes.get(entry.person_id), result.person
            grew = before and after.face_count > before.face_count
            took_face = grew or replace or entry.person_id in accepted
            if entry.id_is_file_name and outcome == "UPDATED" and took_face:
                output.note(
                    f"{entry.origin}: by its file name, this is now a face of {who(after)}, "
                    "who was enrolled already"
                )
            accepted.add(entry.person_id)
        if not as_json:
            put_back = f"{outcomes['REINSTATED']:,} put back, " if outcomes["REINSTATED"] else ""
            output.result(
                f"Enrolled {counted(outcomes['CREATED'], 'new person', 'new people')}; {put_back}"
                f"{outcomes['UPDATED']:,} updated, {outcomes['UNCHANGED']:,} unchanged, "
                f"{output.failures:,} refused."
            )


def _point(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,6})\s*,\s*(\d{1,6})\s*", text)):
        raise InvalidInputError(f"--face-at is {text!r}; give two whole numbers, such as 320,180")
    return int(found[1]), int(found[2])


def _entries(paths: list[Path], encoding: str, output: Output) -> Iterator[Entry]:
    for path in paths:
        try:
            yield from read_entries(path, encoding)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(str(path), error)


def _note_new_lists(client: Client, entries: list[Entry], output: Output) -> None:
    """A misspelled list would put people where no camera looks for them."""
    named = {folded(each): each for entry in reversed(entries) for each in entry.watchlists[::-1]}
    for new in sorted(named.keys() - {folded(each.watchlist_id) for each in client.watchlists()}):
        output.note(f"The watchlist {named[new]!r} is new.")


def _namesakes(client: Client, entries: list[Entry]) -> dict[str, Person]:
    """The people on the site whose ids are the names of these files."""
    ids = {entry.person_id for entry in entries if entry.id_is_file_name}
    valid = sorted(each for each in ids if each == shown_name(each))
    return {person.person_id: person for person in client.people_by_id(valid)}


def _without_clashes(
    entries: list[Entry], namesakes: Mapping[str, Person], new: bool
) -> Iterator[Entry]:
    """Phones and mail programs call everyone's photo image.jpg, so such an id proves little.

    The site compares the faces. This refuses what the user's own words show to be two people.
    """
    seen = set()
    for entry in entries:
        holder, error = namesakes.get(entry.person_id), ""
        if holder and holder.name and entry.name and folded(holder.name) != folded(entry.name):
            error = (
                f"the file's name is the id of {who(holder)}; give a new person their own --id, "
                "or give --existing if this is the same person"
            )
        elif new and entry.person_id in seen:
            error = "another of these files has the same name; give each new person their own --id"
        seen.add(entry.person_id)
        yield changed(entry, error=error) if error and entry.id_is_file_name else entry
