"""`stillwatch enroll`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.bulk_enroll import (
    EnrollOptions,
    entries_in,
    note_unused_columns,
    note_warnings,
    send_entries,
)
from stillwatch.cli.connection import connect
from stillwatch.cli.options import Encoding, Force, Json, Lists, Server
from stillwatch.cli.output import Output, counted, enum_words, progress_bars, who
from stillwatch.errors import InvalidInputError
from stillwatch.importing.dates import parse_expiry
from stillwatch.importing.manifest import Entry, is_video
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.validation.identifiers import clean_text, folded, terminal_safe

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
    if new and existing:
        raise InvalidInputError("give --new or --existing, not both")
    expire_time, name = parse_expiry(expires), clean_text(name, "name")
    options = EnrollOptions(
        replace, "new" if new else "existing" if existing else None, force, _parse_point(face_at)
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
            for entry in entries_in(paths, encoding, output)
        ]
        if name and len({entry.person_id for entry in entries}) > 1:
            raise InvalidInputError("--name is for one person; give several names in a manifest")
        if face_at and (len(entries) > 1 or any(is_video(entry.path) for entry in entries)):
            raise InvalidInputError("--face-at is for one photo")
        _note_new_lists(client, entries, output)
        note_unused_columns(entries, output)
        enrolled = _people_named_by_files(client, entries)
        checked = _flag_id_clashes(entries, enrolled, new)
        outcomes: Counter[str] = Counter()
        accepted: set[str] = set()
        for done, (entry, result) in enumerate(send_entries(client, checked, options), 1):
            progress("Enrolling", done / len(entries))
            if isinstance(result, str):
                output.failure(entry.origin, result)
                continue
            outcome = enum_words(result, "outcome")
            outcomes[outcome] += 1
            output.result("", result, source=entry.origin, person_id=result.person.person_id)
            if not as_json:
                note_warnings(entry.origin, result, output)
            before, after = enrolled.get(entry.person_id), result.person
            grew = before and after.face_count > before.face_count
            took_face = grew or replace or entry.person_id in accepted
            if entry.id_is_file_name and outcome == "updated" and took_face:
                output.note(
                    f"{entry.origin}: by its file name, this is now a face of {who(after)}, "
                    "who was enrolled already"
                )
            accepted.add(entry.person_id)
        if not as_json:
            put_back = f"{outcomes['reinstated']:,} put back, " if outcomes["reinstated"] else ""
            output.result(
                f"Enrolled {counted(outcomes['created'], 'new person', 'new people')}; {put_back}"
                f"{outcomes['updated']:,} updated, {outcomes['unchanged']:,} unchanged, "
                f"{output.failures:,} refused."
            )


def _parse_point(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,6})\s*,\s*(\d{1,6})\s*", text)):
        raise InvalidInputError(f"--face-at is {text!r}; give two whole numbers, such as 320,180")
    return int(found[1]), int(found[2])


def _note_new_lists(client: Client, entries: list[Entry], output: Output) -> None:
    """A misspelled list would put people where no camera looks for them."""
    named = {folded(each): each for entry in reversed(entries) for each in entry.watchlists[::-1]}
    for new in sorted(named.keys() - {folded(each.watchlist_id) for each in client.watchlists()}):
        output.note(f"The watchlist {named[new]!r} is new.")


def _people_named_by_files(client: Client, entries: list[Entry]) -> dict[str, Person]:
    """The people on the site whose ids are the names of these files."""
    ids = {entry.person_id for entry in entries if entry.id_is_file_name}
    valid = sorted(each for each in ids if each == terminal_safe(each))
    return {person.person_id: person for person in client.people_by_id(valid)}


def _flag_id_clashes(
    entries: list[Entry], enrolled: Mapping[str, Person], new: bool
) -> Iterator[Entry]:
    """Set an error where an id that is only a file's name, such as image.jpg, means two people.

    The site compares the faces. This refuses only what the names or --new already show.
    """
    seen = set()
    for entry in entries:
        holder, error = enrolled.get(entry.person_id), ""
        if holder and holder.name and entry.name and folded(holder.name) != folded(entry.name):
            error = (
                f"the file's name is the id of {who(holder)}; give a new person their own --id, "
                "or give --existing if this is the same person"
            )
        elif new and entry.person_id in seen:
            error = "another of these files has the same name; give each new person their own --id"
        seen.add(entry.person_id)
        yield changed(entry, error=error) if error and entry.id_is_file_name else entry
