"""Sending a folder's or a manifest's entries to be enrolled, for `enroll` and `lists sync`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from stillwatch.cli.connection import REFUSALS, in_bulk
from stillwatch.cli.output import Output, who
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.importing.files import photo_bytes
from stillwatch.importing.manifest import Entry, is_video, merged, read_entries
from stillwatch.validation.identifiers import terminal_safe

if TYPE_CHECKING:
    from stillwatch.client import Client
    from stillwatch.client.enrollment import Intent
    from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest, EnrollResponse

USED_COLUMNS = {"id", "photo", "name", "watchlists", "reason", "expires"}


@dataclass(frozen=True)
class EnrollOptions:
    """These mean the same as in `Client.enroll`."""

    replace: bool = False
    intent: Intent = None
    force: bool = False
    face_at: tuple[int, int] | None = None


def entries_in(paths: Iterable[Path], encoding: str, output: Output) -> Iterator[Entry]:
    for path in paths:
        try:
            yield from read_entries(path, encoding)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(str(path), error)


def enrollee(entry: Entry, options: EnrollOptions) -> Enrollee:
    from stillwatch.client.enrollment import INTENTS
    from stillwatch.messages.timestamps import timestamp
    from stillwatch.v1.enrollment_pb2 import Enrollee

    if entry.person_id != terminal_safe(entry.person_id):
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
        replace=options.replace,
        intent=INTENTS[options.intent],
        force=options.force,
    )


def send_entries(
    client: Client, entries: Iterable[Entry], options: EnrollOptions
) -> Iterator[tuple[Entry, EnrollResponse | str]]:
    """Each entry with its response, or with why it was refused."""
    from stillwatch.v1.enrollment_pb2 import EnrollRequest, Point

    by_person: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.error:
            yield entry, entry.error
        else:
            by_person[entry.person_id].append(entry)
    # The site compares a person's photos with each other only if they are sent in a row.
    described = {person_id: merged(own) for person_id, own in by_person.items()}
    ordered = [entry for own in by_person.values() for entry in own]
    point = Point(x=options.face_at[0], y=options.face_at[1]) if options.face_at else None

    def request(entry: Entry) -> EnrollRequest:
        person = enrollee(described[entry.person_id], options)
        return EnrollRequest(person=person, photo=photo_bytes(entry.path), face_at=point)

    accepted = set()
    photos = [entry for entry in ordered if not is_video(entry.path)]
    for entry, result in in_bulk(photos, request, client.enroll_many):
        if not isinstance(result, str):
            accepted.add(entry.person_id)
        yield entry, result if isinstance(result, str) else result.enrollment
    # `replace` and `intent` apply only until one of a person's files has been accepted.
    further = replace(options, replace=False, intent="existing")
    for entry in (entry for entry in ordered if is_video(entry.path)):
        try:
            chosen = further if entry.person_id in accepted else options
            response = client.enroll_video(enrollee(described[entry.person_id], chosen), entry.path)
        except REFUSALS as error:
            yield entry, str(error)
        else:
            accepted.add(entry.person_id)
            yield entry, response


def note_warnings(source: str, result: EnrollResponse, output: Output) -> None:
    if others := ", ".join(map(who, result.look_alikes)):
        output.note(f"{source}: this face looks to be enrolled as {others} too")
    if result.unlike_replaced:
        output.note(
            f"{source}: the new photo of {who(result.person)} is unlike the one it replaces"
        )
    if result.indistinct:
        output.note(
            f"{source}: faces of this kind, such as infants', are too alike to tell apart, so "
            f"{result.person.person_id} will mostly be missed"
        )


def note_unused_columns(entries: Iterable[Entry], output: Output) -> None:
    if unused := sorted({column for entry in entries for column in entry.columns} - USED_COLUMNS):
        output.note(f"These columns are not used: {', '.join(unused)}.")
