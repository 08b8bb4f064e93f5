"""What has to change for a watchlist to equal a manifest."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.files import file_chunks
from stillwatch.identifiers import clean_id, clean_text
from stillwatch.listing import clean_reason
from stillwatch.manifest import Entry
from stillwatch.v1.people_pb2 import Person


@dataclass
class Change:
    person_id: str
    action: Literal["add", "update", "leave", "erase"]
    """Whoever leaves stays on another list."""
    fields: dict[str, Any] = field(default_factory=dict)
    """For `Client.update_person`."""
    entries: list[Entry] = field(default_factory=list)
    """To enroll."""
    afresh: bool = False
    """They have faces from files that the manifest no longer names."""

    @property
    def parts(self) -> list[str]:
        """What an update touches."""
        photos = ["photos"] if self.entries else []
        return [*self.fields, *photos] if self.action == "update" else []


@dataclass
class Differences:
    changes: list[Change] = field(default_factory=list)
    removals: list[Change] = field(default_factory=list)
    unreadable: list[Entry] = field(default_factory=list)
    listed: int = 0
    """How many people are on the list now."""
    unchanged: int = 0
    rows_of_other_lists: int = 0


def differences(watchlist: str, entries: Iterable[Entry], people: Iterable[Person]) -> Differences:
    known, found = {person.person_id: person for person in people}, Differences()
    rows: defaultdict[str, list[tuple[str, Entry]]] = defaultdict(list)
    for entry in entries:
        if entry.watchlists and watchlist not in entry.watchlists and not entry.id_in_doubt:
            found.rows_of_other_lists += 1
            continue
        try:
            digest = _checked_digest(entry)
        except (InvalidInputError, TooLargeError) as error:
            found.unreadable.append(replace(entry, error=str(error)))
        else:
            rows[entry.person_id].append((digest, entry))
    # What could not be read is no reason to take anything away from anyone.
    partly_read = {entry.person_id for entry in found.unreadable}
    staying = set(partly_read)
    for person_id, own in rows.items():
        said = _merged([entry for _, entry in own])
        if said.expires and said.expires.timestamp() <= time.time():
            continue
        staying.add(person_id)
        files = {digest: replace(entry, watchlists=(watchlist,)) for digest, entry in own}
        if person := known.get(person_id):
            change = _update(watchlist, person, said, files, person_id in partly_read)
        else:
            first = replace(said, watchlists=(watchlist,))
            new = [replace(first, path=each.path, origin=each.origin) for each in files.values()]
            change = Change(person_id, "add", entries=new)
        if change.fields or change.entries:
            found.changes.append(change)
        else:
            found.unchanged += 1
    listed = [person for person in known.values() if watchlist in person.watchlists]
    found.listed = len(listed)
    found.removals = [
        Change(person.person_id, "leave" if len(person.watchlists) > 1 else "erase")
        for person in listed
        if person.person_id not in staying
    ]
    return found


def _checked_digest(entry: Entry) -> str:
    """Of its file. What the site would refuse in its cells is refused here, for a dry run too."""
    if entry.error:
        raise InvalidInputError(entry.error)
    clean_id(entry.person_id)
    clean_text(entry.name, "name")
    clean_reason(entry.reason)
    digest = hashlib.sha256()
    for chunk in file_chunks(entry.path):
        digest.update(chunk)
    return digest.hexdigest()


def _merged(rows: list[Entry]) -> Entry:
    """One of a person's rows may say it for all."""
    said = {
        column: value
        for column in ("name", "reason", "expires")
        for row in reversed(rows)
        if (value := getattr(row, column))
    }
    return replace(rows[0], **said)


def _update(
    watchlist: str, person: Person, said: Entry, files: dict[str, Entry], partly_read: bool
) -> Change:
    # A person has one record, so what another list may have given them is not this one's to drop.
    shared = list(person.watchlists) != [watchlist]
    only_adding = shared or partly_read
    change = Change(person.person_id, "update" if watchlist in person.watchlists else "add")
    if change.action == "add":
        change.fields["watchlists"] = [*person.watchlists, watchlist]
    for column in ("name", "reason"):
        value = getattr(said, column)
        clears = column in said.columns and not only_adding
        if value != getattr(person, column) and (value or clears):
            change.fields[column] = value
    if expires := _new_expiry(person, said, shared, partly_read):
        change.fields["expires"] = expires
    change.afresh = not only_adding and bool({*person.file_digests} - files.keys())
    change.entries = [
        replace(entry, name="", reason="", expires=None)
        for digest, entry in files.items()
        if change.afresh or digest not in person.file_digests
    ]
    return change


def _new_expiry(
    person: Person, said: Entry, shared: bool, partly_read: bool
) -> datetime | Literal["never"] | None:
    had = person.expire_time.seconds
    if not said.expires:
        return "never" if had and "expires" in said.columns and not partly_read else None
    wanted = int(said.expires.timestamp())
    # An earlier date would erase them from the other list too. They leave this one at a later sync.
    return None if wanted == had or (shared and not 0 < had < wanted) else said.expires
