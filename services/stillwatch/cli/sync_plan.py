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
from stillwatch.validation.listing import clean_reason, has_left


@dataclass
class Change:
    person_id: str
    action: Literal["add", "update", "leave", "erase"]
    """Applying it turns "leave" into "erase" if the site keeps nobody who has left."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The arguments for `Client.update_person`."""
    entries: list[Entry] = field(default_factory=list)
    """The photos and videos to enroll."""
    replace_faces: bool = False
    """They have faces from files that the manifest no longer names."""
    reinstate: bool = False
    """They have left, and are to be put back first."""
    fields_if_reinstated: dict[str, Any] = field(default_factory=dict)
    """The arguments for `Client.update_person` if `entries` turn out to show someone who left."""
    erase_time: Timestamp | None = None
    """Set once they have left their last list."""

    @property
    def parts(self) -> list[str]:
        """What an update touches."""
        photos = ["photos"] if self.entries else []
        return [*self.fields, *photos] if self.action == "update" else []


@dataclass
class SyncPlan:
    changes: list[Change] = field(default_factory=list)
    removals: list[Change] = field(default_factory=list)
    unreadable: list[Entry] = field(default_factory=list)
    without_face: list[Entry] = field(default_factory=list)
    """One for each person in the manifest of whom the site has no face so far."""
    listed: int = 0
    """How many people are on the list now."""
    unchanged: int = 0
    rows_of_other_lists: int = 0


def plan_sync(watchlist: str, entries: Iterable[Entry], people: Iterable[Person]) -> SyncPlan:
    """`watchlist` is spelled as the site spells it. `people` includes those who have left."""
    known, plan = {person.person_id: person for person in people}, SyncPlan()
    rows: defaultdict[str, list[Entry]] = defaultdict(list)
    files: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        lists = set(map(folded, entry.watchlists))
        if lists and folded(watchlist) not in lists and not entry.id_in_doubt:
            plan.rows_of_other_lists += 1
            continue
        try:
            _check_cells(entry)
            rows[entry.person_id].append(entry)
            digest = _digest(entry)
        except (InvalidInputError, TooLargeError) as error:
            plan.unreadable.append(replace(entry, error=str(error)))
        else:
            files[entry.person_id][digest] = entry
    # What could not be read is no reason to take anything away from anyone.
    partly_read = {entry.person_id for entry in plan.unreadable}
    staying = partly_read - rows.keys()
    past_expiry: dict[str, dict[str, datetime]] = {}
    for person_id, own in rows.items():
        row = replace(merged(own), watchlists=(watchlist,), error="")
        person = known.get(person_id)
        if row.expires and row.expires.timestamp() <= time.time():
            # This machine's clock may be wrong, so let the site decide where it can.
            if person and person.expire_time.seconds == int(row.expires.timestamp()):
                staying.add(person_id)
            elif person and len(person.watchlists) == 1:
                past_expiry[person_id] = {"expires": row.expires}
            continue
        staying.add(person_id)
        change = _change(person, row, files[person_id], person_id in partly_read)
        if change.fields or change.entries or change.reinstate:
            plan.changes.append(change)
        elif person_id not in partly_read:
            plan.unchanged += 1
        if not person:
            plan.without_face.append(row)
        elif not person.face_count and (change.reinstate or not has_left(person)):
            plan.without_face.append(_without_details(row))
    listed = [
        each for each in known.values() if watchlist in each.watchlists and not has_left(each)
    ]
    plan.listed = len(listed)
    plan.removals = [
        Change(person.person_id, "leave", past_expiry.get(person.person_id, {}))
        for person in listed
        if person.person_id not in staying
    ]
    return plan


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


def _without_details(row: Entry) -> Entry:
    """The row without the fields that `Client.update_person` sets separately."""
    return replace(row, name="", reason="", expires=None)


def _change(
    person: Person | None, row: Entry, files: dict[str, Entry], partly_read: bool
) -> Change:
    new = [replace(row, path=each.path, origin=each.origin) for each in files.values()]
    if not person:
        return Change(row.person_id, "add", entries=new)
    if not has_left(person):
        return _update(person, row, files, partly_read)
    reinstated = Person()
    reinstated.CopyFrom(person)
    reinstated.watchlists[:] = row.watchlists
    change = _update(reinstated, row, files, partly_read)
    if not _is_same_person(person, row, files):
        # The id may have been given to someone else, so the site compares the faces first.
        return Change(
            row.person_id, "add", {}, new, replace_faces=True, fields_if_reinstated=change.fields
        )
    if person.state == PERSON_STATE_EXPIRED:
        change.fields["expires"] = row.expires or "never"
    return replace(change, action="add", reinstate=True)


def _is_same_person(person: Person, row: Entry, files: dict[str, Entry]) -> bool:
    """Whether a row is about this person who left, as far as that shows without comparing faces."""
    if files.keys() & set(person.file_digests):
        return True
    if person.name and row.name:
        return folded(person.name) == folded(row.name)
    return not (files and person.face_count)


def _update(person: Person, row: Entry, files: dict[str, Entry], partly_read: bool) -> Change:
    (watchlist,) = row.watchlists
    # A person on another list too keeps what they have, since that list may have supplied it.
    shared = list(person.watchlists) != [watchlist]
    only_adding = shared or partly_read
    change = Change(person.person_id, "update" if watchlist in person.watchlists else "add")
    if change.action == "add":
        change.fields["watchlists"] = [*person.watchlists, watchlist]
    for column in ("name", "reason"):
        value = getattr(row, column)
        clears = column in row.columns and not only_adding
        if value != getattr(person, column) and (value or clears):
            change.fields[column] = value
    if expires := _new_expiry(person, row, shared, partly_read):
        change.fields["expires"] = expires
    change.replace_faces = not only_adding and bool({*person.file_digests} - files.keys())
    # Of two unlike photos the site keeps the first, so send those that it accepted before first.
    ordered = sorted(files, key=lambda digest: digest not in person.file_digests)
    change.entries = [
        replace(_without_details(row), path=files[digest].path, origin=files[digest].origin)
        for digest in ordered
        if change.replace_faces or digest not in person.file_digests
    ]
    return change


def _new_expiry(
    person: Person, row: Entry, shared: bool, partly_read: bool
) -> datetime | Literal["never"] | None:
    current = person.expire_time.seconds
    if not row.expires:
        return "never" if current and "expires" in row.columns and not partly_read else None
    wanted = int(row.expires.timestamp())
    # An earlier date would take them off the other list too. They leave this one at a later sync.
    return None if wanted == current or (shared and not 0 < current < wanted) else row.expires
