"""What has to change for a watchlist to equal a manifest."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from google.protobuf.timestamp_pb2 import Timestamp

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.importing.files import file_chunks
from stillwatch.importing.manifest import Entry, merged
from stillwatch.v1.people_pb2 import PERSON_STATE_EXPIRED, Person
from stillwatch.validation.identifiers import clean_id, clean_text, folded
from stillwatch.validation.listing import clean_reason


@dataclass
class Change:
    person_id: str
    action: Literal["add", "update", "leave", "erase"]
    """Only the site turns "leave" into "erase", where it keeps nobody who has left."""
    fields: dict[str, Any] = field(default_factory=dict)
    """For `Client.update_person`."""
    entries: list[Entry] = field(default_factory=list)
    """To enroll."""
    afresh: bool = False
    """They have faces from files that the manifest no longer names."""
    reinstate: bool = False
    """They have left, and are to be put back first."""
    fields_if_back: dict[str, Any] = field(default_factory=dict)
    """For `Client.update_person`, if the site finds that `entries` show someone who had left."""
    erase_time: Timestamp | None = None
    """Set once they have left their last list."""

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
    faceless: list[Entry] = field(default_factory=list)
    """One for each person in the manifest of whom the site has no face so far."""
    listed: int = 0
    """How many people are on the list now."""
    unchanged: int = 0
    rows_of_other_lists: int = 0


def differences(watchlist: str, entries: Iterable[Entry], people: Iterable[Person]) -> Differences:
    """`watchlist` is spelled as the site spells it. `people` includes those who have left."""
    known, found = {person.person_id: person for person in people}, Differences()
    rows: defaultdict[str, list[Entry]] = defaultdict(list)
    files: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        lists = set(map(folded, entry.watchlists))
        if lists and folded(watchlist) not in lists and not entry.id_in_doubt:
            found.rows_of_other_lists += 1
            continue
        try:
            _check_cells(entry)
            rows[entry.person_id].append(entry)
            digest = _digest(entry)
        except (InvalidInputError, TooLargeError) as error:
            found.unreadable.append(replace(entry, error=str(error)))
        else:
            files[entry.person_id][digest] = entry
    # What could not be read is no reason to take anything away from anyone.
    partly_read = {entry.person_id for entry in found.unreadable}
    staying = partly_read - rows.keys()
    passed: dict[str, dict[str, datetime]] = {}
    for person_id, own in rows.items():
        said = replace(merged(own), watchlists=(watchlist,), error="")
        person = known.get(person_id)
        if said.expires and said.expires.timestamp() <= time.time():
            # This machine's clock may be wrong, so the site has the last word where it can.
            if person and person.expire_time.seconds == int(said.expires.timestamp()):
                staying.add(person_id)
            elif person and len(person.watchlists) == 1:
                passed[person_id] = {"expires": said.expires}
            continue
        staying.add(person_id)
        change = _change(person, said, files[person_id], person_id in partly_read)
        if change.fields or change.entries or change.reinstate:
            found.changes.append(change)
        elif person_id not in partly_read:
            found.unchanged += 1
        if not person:
            found.faceless.append(said)
        elif not person.face_count and (change.reinstate or not _left(person)):
            found.faceless.append(_bare(said))
    listed = [each for each in known.values() if watchlist in each.watchlists and not _left(each)]
    found.listed = len(listed)
    found.removals = [
        Change(person.person_id, "leave", passed.get(person.person_id, {}))
        for person in listed
        if person.person_id not in staying
    ]
    return found


def _check_cells(entry: Entry) -> None:
    """What the site would refuse in the cells is refused here, so that a dry run shows it too."""
    if entry.id_in_doubt:
        raise InvalidInputError(entry.error)
    clean_id(entry.person_id)
    clean_text(entry.name, "name")
    clean_reason(entry.reason)


def _digest(entry: Entry) -> str:
    if entry.error:
        raise InvalidInputError(entry.error)
    digest = hashlib.sha256()
    for chunk in file_chunks(entry.path):
        digest.update(chunk)
    return digest.hexdigest()


def _left(person: Person) -> bool:
    return person.HasField("leave_time")


def _bare(said: Entry) -> Entry:
    """For a person whose record is updated separately."""
    return replace(said, name="", reason="", expires=None)


def _change(
    person: Person | None, said: Entry, files: dict[str, Entry], partly_read: bool
) -> Change:
    new = [replace(said, path=each.path, origin=each.origin) for each in files.values()]
    if not person:
        return Change(said.person_id, "add", entries=new)
    if not _left(person):
        return _update(person, said, files, partly_read)
    back = Person()
    back.CopyFrom(person)
    back.watchlists[:] = said.watchlists
    change = _update(back, said, files, partly_read)
    if not _is_same_person(person, said, files):
        # The id may have been given to someone else, so the site compares the faces first.
        return Change(said.person_id, "add", {}, new, afresh=True, fields_if_back=change.fields)
    if person.state == PERSON_STATE_EXPIRED:
        change.fields["expires"] = said.expires or "never"
    return replace(change, action="add", reinstate=True)


def _is_same_person(person: Person, said: Entry, files: dict[str, Entry]) -> bool:
    """Whether a row is about this person who left, as far as that shows without comparing faces."""
    if files.keys() & set(person.file_digests):
        return True
    if person.name and said.name:
        return folded(person.name) == folded(said.name)
    return not (files and person.face_count)


def _update(person: Person, said: Entry, files: dict[str, Entry], partly_read: bool) -> Change:
    (watchlist,) = said.watchlists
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
    # Between two unlike photos the first wins, so those that were taken before go first.
    ordered = sorted(files, key=lambda digest: digest not in person.file_digests)
    change.entries = [
        replace(_bare(said), path=files[digest].path, origin=files[digest].origin)
        for digest in ordered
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
    # An earlier date would take them off the other list too. They leave this one at a later sync.
    return None if wanted == had or (shared and not 0 < had < wanted) else said.expires
