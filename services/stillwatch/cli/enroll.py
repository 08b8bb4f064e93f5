"""`stillwatch enroll`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.connection import connect, in_bulk
from stillwatch.cli.options import Encoding, Json, Lists, Server
from stillwatch.cli.output import Output, counted, progress_bars, who
from stillwatch.dates import parse_expiry
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.files import photo_bytes
from stillwatch.identifiers import shown_name
from stillwatch.manifest import Entry, is_video, read_entries
from stillwatch.text_files import DEFAULT_ENCODING

if TYPE_CHECKING:
    from stillwatch.client import Client
    from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest, EnrollResponse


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
        typer.Option(metavar="DATE", help="Erase them after this day, such as 2028-01-31."),
    ] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the faces that these people have.")
    ] = False,
    encoding: Encoding = DEFAULT_ENCODING,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Add people to the watchlists, or photos to people."""
    from stillwatch.v1.enrollment_pb2 import Outcome

    expire_time = parse_expiry(expires)
    with connect(server, as_json) as (client, output), progress_bars() as progress:
        entries = [
            changed(
                entry,
                person_id=person_id or entry.person_id,
                name=name or entry.name,
                reason=reason or entry.reason,
                expires=expire_time or entry.expires,
                watchlists=(*entry.watchlists, *(lists or ())),
            )
            for entry in _entries(paths, encoding, output)
        ]
        if name and len({entry.person_id for entry in entries}) > 1:
            raise InvalidInputError("--name is for one person; give several names in a manifest")
        # A misspelled list would put people where no camera looks for them.
        named = {each for entry in entries for each in entry.watchlists}
        for new in sorted(named - {each.watchlist_id for each in client.watchlists()}):
            output.note(f"The watchlist {new!r} is new.")
        if ignored := sorted({column for entry in entries for column in entry.extra}):
            output.note(f"These columns are not used: {', '.join(ignored)}.")
        outcomes: Counter[str] = Counter()
        for done, (entry, result) in enumerate(send_entries(client, entries, replace), 1):
            progress("Enrolling", done / len(entries))
            if isinstance(result, str):
                output.failure(entry.origin, result)
                continue
            outcomes[Outcome.Name(result.outcome).removeprefix("OUTCOME_")] += 1
            output.result("", result, source=entry.origin, person_id=result.person.person_id)
            if not as_json:
                note_look_alikes(entry, result, output)
        if not as_json:
            output.result(
                f"Enrolled {counted(outcomes['CREATED'], 'new person', 'new people')}; "
                f"{outcomes['UPDATED']:,} updated, {outcomes['UNCHANGED']:,} unchanged, "
                f"{output.failures:,} refused."
            )


def note_look_alikes(entry: Entry, result: "EnrollResponse", output: Output) -> None:
    if others := ", ".join(map(who, result.look_alikes)):
        output.note(f"{entry.origin}: this face looks to be enrolled as {others} too")


def _entries(paths: list[Path], encoding: str, output: Output) -> Iterator[Entry]:
    for path in paths:
        try:
            yield from read_entries(path, encoding)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(str(path), error)


def send_entries(
    client: "Client", entries: list[Entry], replace: bool
) -> Iterator[tuple[Entry, "EnrollResponse | str"]]:
    """Each entry with its response, or with why it was refused. `replace` drops older faces."""
    from stillwatch.timestamps import timestamp
    from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest

    def person(entry: Entry, afresh: bool) -> "Enrollee":
        if entry.error:
            raise InvalidInputError(entry.error)
        if entry.person_id != shown_name(entry.person_id):
            # Replacing the odd bytes could give two people one id.
            raise InvalidInputError(
                "the id is not UTF-8, or holds a control character; rename the file, or give --id"
            )
        return Enrollee(
            person_id=entry.person_id,
            name=entry.name,
            watchlists=entry.watchlists,
            reason=entry.reason,
            expire_time=timestamp(entry.expires.timestamp()) if entry.expires else None,
            replace=afresh,
        )

    def send(batch: list[Entry], afresh: bool) -> Iterator[tuple[Entry, "EnrollResponse | str"]]:
        def request(entry: Entry) -> "EnrollRequest":
            return EnrollRequest(person=person(entry, afresh), photo=photo_bytes(entry.path))

        photos = [entry for entry in batch if not is_video(entry.path)]
        for entry, result in in_bulk(photos, request, client.enroll_many):
            yield entry, result if isinstance(result, str) else result.enrollment
        for entry in (entry for entry in batch if is_video(entry.path)):
            try:
                yield entry, client.enroll_video(person(entry, afresh), entry.path)
            except (InvalidInputError, TooLargeError) as error:
                yield entry, str(error)

    # The first of a person's files that is accepted replaces; the rest add to it.
    waiting, unreplaced = entries, {entry.person_id for entry in entries if replace}
    while firsts := {e.person_id: e for e in reversed(waiting) if e.person_id in unreplaced}:
        for entry, result in send(list(firsts.values())[::-1], afresh=True):
            if not isinstance(result, str):
                unreplaced.remove(entry.person_id)
            yield entry, result
        waiting = [entry for entry in waiting if entry is not firsts.get(entry.person_id)]
    yield from send(waiting, afresh=False)
