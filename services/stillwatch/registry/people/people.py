"""People's details: finding them, showing them and writing them."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import check_key_watchlists, key_watchlists
from stillwatch.errors import InvalidInputError, NotFoundError, NotReadyError
from stillwatch.messages.origins import ALERT_PREFIX
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry import paging, site
from stillwatch.registry.access.key_scope import is_on, shown_lists, within_key_scope
from stillwatch.registry.people.names import ensure_watchlists, spellings
from stillwatch.registry.people.states import ERASE_AFTER_DAYS, in_states, state_of, unsearched
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.alerts import confirmed_faces
from stillwatch.registry.tables.people import faces, memberships, people
from stillwatch.registry.tables.retention import erasures
from stillwatch.v1 import people_pb2 as api
from stillwatch.validation.identifiers import clean_id, clean_text, person_key
from stillwatch.validation.listing import LAST_SECOND, TEXT_FIELDS, check_listed, checked_expiry

LISTS = (
    sql.select(sql.func.aggregate_strings(memberships.c.watchlist_id, "\n"))
    .where(memberships.c.key == people.c.key)
    .scalar_subquery()
    .label("lists")
)
"""A person's watchlists, one to a line."""

_COUNT = sql.select(sql.func.count())
_ENROLLED = _COUNT.where(faces.c.key == people.c.key)
_LEARNED = _COUNT.where(confirmed_faces.c.key == people.c.key, confirmed_faces.c.learned)

PERSON = sql.select(
    people,
    LISTS,
    ERASE_AFTER_DAYS,
    (_ENROLLED.scalar_subquery() + _LEARNED.scalar_subquery()).label("faces"),
)


class People(Store):
    @reading
    def ListPeople(self, db: Connection, request: api.ListPeopleRequest) -> api.ListPeopleResponse:
        size = paging.page_size(request.page_size)
        # `known_watchlists` refuses a list that is outside the caller's scope.
        lists = known_watchlists(db, [request.watchlist]) if request.watchlist else key_watchlists()
        after = people.c.person_id > paging.token_text(request.page_token)
        query = PERSON.where(in_states(request.states), is_on(people.c.key, lists), after)
        if search := clean_text(request.search, "search").casefold():
            query = query.where(people.c.search_text.contains(search, autoescape=True))
        if request.person_ids:
            keys = [person_key(clean_id(each)) for each in request.person_ids]
            query = query.where(people.c.key.in_(keys))
        rows = db.execute(query.order_by(people.c.person_id).limit(size + 1)).all()
        found = {row.key: person_of(row) for row in rows[:size]}
        if request.include_file_digests:
            origins = sql.select(faces.c.key, faces.c.origin).where(faces.c.key.in_(found))
            origins = origins.where(~faces.c.origin.startswith(ALERT_PREFIX.hex()))
            for key, origin in sorted(db.execute(origins.distinct())):
                found[key].file_digests.append(origin)
        return api.ListPeopleResponse(
            people=found.values(),
            next_page_token=paging.text_token(rows[-2].person_id) if len(rows) > size else "",
        )

    @writing
    def UpdatePerson(
        self, db: Connection, request: api.UpdatePersonRequest
    ) -> api.UpdatePersonResponse:
        person = person_of(find_changeable(db, request.person_id))
        check_listed(person)
        for field, value in request.ListFields():
            if clean := TEXT_FIELDS.get(field.name):
                setattr(person, field.name, clean(value))
        if request.watchlists:
            person.watchlists[:] = [clean_id(each, "watchlist") for each in request.watchlists]
        set_expiry(person, request)
        return api.UpdatePersonResponse(person=rewrite_person(db, person))


def set_expiry(
    person: api.Person, request: api.UpdatePersonRequest | api.ReinstatePersonRequest
) -> None:
    if request.HasField("expire_time"):
        if request.never_expires:
            raise InvalidInputError("give an expiry date or `never_expires`, not both")
        person.expire_time.CopyFrom(checked_expiry(request.expire_time))
    elif request.never_expires:
        person.ClearField("expire_time")


def person_of(row: Any) -> api.Person:
    """Build a person from a row of PERSON, with only the watchlists that the caller may see."""
    state, left = state_of(row)
    erased = min(left + row.erase_after_days * 86_400, LAST_SECOND - 1)
    return api.Person(
        person_id=row.person_id,
        **{field: getattr(row, field) for field in TEXT_FIELDS},
        watchlists=sorted(shown_lists(row.lists.split("\n"))),
        face_count=row.faces,
        create_time=timestamp(row.created),
        update_time=timestamp(row.updated),
        expire_time=timestamp(row.expires) if row.expires else None,
        state=state,
        photo_problem=row.photo_problem,
        leave_time=timestamp(left) if left else None,
        erase_time=timestamp(erased) if left else None,
    )


def find_person(db: Connection, person_id: str) -> Any:
    """The person's row of PERSON, even if they have left."""
    named = people.c.key == person_key(clean_id(person_id))
    row = db.execute(PERSON.where(named, within_key_scope(people.c.key))).one_or_none()
    if row is None:
        raise NotFoundError(f"nobody is enrolled as {person_id!r}")
    return row


def find_searched(db: Connection, person_id: str) -> Any:
    """Comparing with someone who is not searched for must fail, and not look like "no match"."""
    row = find_person(db, person_id)
    check_listed(person_of(row))
    if row.photo_problem:
        raise NotReadyError(f"{row.person_id!r} has no usable photo: {row.photo_problem}")
    return row


def find_changeable(db: Connection, person_id: str) -> Any:
    """Like `find_person`, but it refuses someone who is also on a list outside the key's scope."""
    row = find_person(db, person_id)
    check_key_watchlists(row.lists.split("\n"))
    return row


def rewrite_person(db: Connection, person: api.Person) -> api.Person:
    """Store them, and return them as stored."""
    write_people(db, [person])
    return person_of(find_person(db, person.person_id))


def write_people(db: Connection, written: Sequence[api.Person]) -> None:
    """Store people's details, but not their faces. A person with no `create_time` is new."""
    names = [name for each in written for name in each.watchlists]
    check_key_watchlists(names)
    now, keys, new = time.time(), [person_key(person.person_id) for person in written], []
    # A restore uses `created` to tell a person from an erased one with the same id. So it must be
    # later than the erased person's, even if the clock has gone back.
    ledger = db.execute(sql.select(erasures).where(erasures.c.key.in_(keys)))
    created = {row.key: max(now, row.enrolled + 0.001) for row in ledger}
    for key, person in zip(keys, written, strict=True):
        values = {
            **{field: getattr(person, field) for field in TEXT_FIELDS},
            "search_text": f"{person.person_id}\n{person.name}".casefold(),
            "expires": person.expire_time.seconds,
            "photo_problem": person.photo_problem,
            "updated": now,
        }
        if person.state != api.PERSON_STATE_UNLISTED:
            values["unlisted"] = 0
        if person.HasField("create_time"):
            db.execute(sql.update(people).where(people.c.key == key).values(values))
        else:
            first = {"key": key, "person_id": person.person_id, "created": created.get(key, now)}
            new.append(first | values)
    if new:
        db.execute(sql.insert(people), new)
    spelled = ensure_watchlists(db, names)
    rows = [
        {"key": key, "watchlist_id": name}
        for key, person in zip(keys, written, strict=True)
        for name in {spelled[each] for each in person.watchlists}
    ]
    db.execute(sql.delete(memberships).where(memberships.c.key.in_(keys)))
    db.execute(sql.insert(memberships), rows)
    site.record_changes(db, keys)


def count_people(db: Connection, lists: Sequence[str] = ()) -> int:
    """How many are searched for. `lists` must come from `known_watchlists`."""
    if not (lists := lists or key_watchlists()):
        return db.execute(_COUNT.where(in_states([api.PERSON_STATE_WATCHED]))).scalar_one()
    # Counting in the memberships' index is four times faster than scanning the people.
    key, name = memberships.c.key, memberships.c.watchlist_id
    query = sql.select(sql.func.count(key.distinct()))
    return db.execute(query.where(name.in_(lists), key.not_in(unsearched()))).scalar_one()


def known_watchlists(db: Connection, names: Iterable[str]) -> list[str]:
    """The names as they are stored. A misspelled list must not be taken for an empty one."""
    cleaned = [clean_id(name, "watchlist") for name in names]
    spelled = spellings(db, cleaned)
    if missing := set(cleaned) - {name for name in spelled if shown_lists([spelled[name]])}:
        raise NotFoundError(f"there is no watchlist {min(missing)!r}")
    return [spelled[name] for name in cleaned]
