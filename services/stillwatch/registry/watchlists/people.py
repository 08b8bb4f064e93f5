"""People and watchlists, as users manage them."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.callers import check_lists, own_lists
from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, NotReadyError
from stillwatch.identifiers import clean_id, clean_text, person_key
from stillwatch.listing import checked_expiry, clean_reason
from stillwatch.registry import paging, site
from stillwatch.registry.access import audit
from stillwatch.registry.access.reach import is_on, shown_lists, within_reach
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.cameras import camera_watchlists
from stillwatch.registry.tables.people import faces, memberships, people, watchlists
from stillwatch.registry.watchlists.erasure import erase
from stillwatch.timestamps import timestamp
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.access_pb2 import ACTION_CHANGED
from stillwatch.v1.internal_pb2 import Face

LISTS = (
    sql.select(sql.func.aggregate_strings(memberships.c.watchlist_id, "\n"))
    .where(memberships.c.key == people.c.key)
    .scalar_subquery()
    .label("lists")
)
"""A person's watchlists, one to a line."""

PERSON = sql.select(
    people,
    LISTS,
    sql.select(sql.func.count())
    .where(faces.c.key == people.c.key)
    .scalar_subquery()
    .label("faces"),
)


class People(Store):
    async def _unfinished(self, request: object) -> None:
        raise InvalidInputError("this call is not implemented yet")

    ListFaces = _unfinished
    UnlistPerson = _unfinished
    ReinstatePerson = _unfinished
    MovePeople = _unfinished
    RenameWatchlist = _unfinished

    @reading
    def GetPerson(self, db: Connection, request: api.GetPersonRequest) -> api.GetPersonResponse:
        row = find_person(db, request.person_id)
        response = api.GetPersonResponse(person=person_of(row))
        if request.include_pictures:
            stored = sql.select(faces.c.face).where(faces.c.key == row.key)
            found = db.scalars(stored.order_by(faces.c.position))
            response.pictures.extend(Face.FromString(face).jpeg for face in found)
        return response

    @reading
    def ListPeople(self, db: Connection, request: api.ListPeopleRequest) -> api.ListPeopleResponse:
        size = paging.page_size(request.page_size)
        # A list that the caller may name is within their reach.
        lists = known_watchlists(db, [request.watchlist]) if request.watchlist else own_lists()
        after = people.c.person_id > paging.token_text(request.page_token)
        query = PERSON.where(in_force(), is_on(people.c.key, lists), after)
        if search := clean_text(request.search, "search").casefold():
            query = query.where(people.c.search_text.contains(search, autoescape=True))
        if request.person_ids:
            keys = [person_key(clean_id(each)) for each in request.person_ids]
            query = query.where(people.c.key.in_(keys))
        rows = db.execute(query.order_by(people.c.person_id).limit(size + 1)).all()
        found = {row.key: person_of(row) for row in rows[:size]}
        if request.include_file_digests:
            origins = sql.select(faces.c.key, faces.c.origin).where(faces.c.key.in_(found))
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
        person = person_of(_changeable(db, request.person_id))
        if request.HasField("name"):
            person.name = clean_text(request.name, "name")
        if request.watchlists:
            person.watchlists[:] = {clean_id(each, "watchlist") for each in request.watchlists}
        if request.HasField("reason"):
            person.reason = clean_reason(request.reason)
        if request.HasField("expire_time"):
            if request.never_expires:
                raise InvalidInputError("give an expiry date or `never_expires`, not both")
            person.expire_time.CopyFrom(checked_expiry(request.expire_time))
        elif request.never_expires:
            person.ClearField("expire_time")
        write_people(db, [person])
        return api.UpdatePersonResponse(person=person_of(find_person(db, person.person_id)))

    async def RemovePerson(self, request: api.RemovePersonRequest) -> api.RemovePersonResponse:
        response = await self._remove(request)
        if response.erased and not request.more_follow:
            await asyncio.to_thread(self.database.engines.scrub)
        return response

    @writing
    def _remove(self, db: Connection, request: api.RemovePersonRequest) -> api.RemovePersonResponse:
        row = _changeable(db, request.person_id)
        if request.watchlist:
            person, (left,) = person_of(row), known_watchlists(db, [request.watchlist])
            if left not in person.watchlists:
                raise NotFoundError(f"{row.person_id!r} is not on the watchlist {left!r}")
            person.watchlists.remove(left)
            if person.watchlists:
                write_people(db, [person])
                # The gateway has logged the call as an erasure.
                audit.record(db, ACTION_CHANGED, "KeepOnOtherLists", row.person_id)
                return api.RemovePersonResponse()
        erase(db, [row.key])
        return api.RemovePersonResponse(erased=True)

    @writing
    def CreateWatchlist(
        self, db: Connection, request: api.CreateWatchlistRequest
    ) -> api.CreateWatchlistResponse:
        name = clean_id(request.watchlist_id, "watchlist")
        if not _missing_watchlists(db, [name]):
            raise AlreadyExistsError(f"there is a watchlist {name!r} already")
        db.execute(sql.insert(watchlists).values(watchlist_id=name))
        return api.CreateWatchlistResponse(watchlist=api.Watchlist(watchlist_id=name))

    @reading
    def ListWatchlists(
        self, db: Connection, request: api.ListWatchlistsRequest
    ) -> api.ListWatchlistsResponse:
        name = watchlists.c.watchlist_id
        counts = sql.select(name, sql.func.count(memberships.c.key)).outerjoin(memberships)
        return api.ListWatchlistsResponse(
            watchlists=[
                api.Watchlist(watchlist_id=each, person_count=count)
                for each, count in db.execute(counts.group_by(name).order_by(name))
                if shown_lists([each])
            ]
        )

    @writing
    def DeleteWatchlist(
        self, db: Connection, request: api.DeleteWatchlistRequest
    ) -> api.DeleteWatchlistResponse:
        (name,) = known_watchlists(db, [request.watchlist_id])
        if count := count_people(db, [name]):
            raise NotReadyError(f"the watchlist {name!r} still has people on it ({count})")
        used = camera_watchlists.c
        if camera := db.scalar(
            sql.select(used.camera_id).where(used.watchlist_id == name).limit(1)
        ):
            raise NotReadyError(f"the camera {camera!r} searches the watchlist {name!r}")
        db.execute(sql.delete(watchlists).where(watchlists.c.watchlist_id == name))
        return api.DeleteWatchlistResponse()


def in_force() -> sql.ColumnElement[bool]:
    """Whether a row of `people` has not expired. One that has is gone, erased yet or not."""
    return (people.c.expires == 0) | (people.c.expires > time.time())


def expired_keys() -> sql.Select[int]:
    return sql.select(people.c.key).where(people.c.expires > 0, people.c.expires <= time.time())


def _visible() -> sql.ColumnElement[bool]:
    return in_force() & within_reach(people.c.key)


def person_of(row: Any) -> api.Person:
    """From a row of PERSON, as the caller may see it."""
    return api.Person(
        person_id=row.person_id,
        name=row.name,
        watchlists=sorted(shown_lists(row.lists.split("\n"))),
        face_count=row.faces,
        create_time=timestamp(row.created),
        update_time=timestamp(row.updated),
        reason=row.reason,
        expire_time=timestamp(row.expires) if row.expires else None,
    )


def find_person(db: Connection, person_id: str) -> Any:
    named = people.c.key == person_key(clean_id(person_id))
    row = db.execute(PERSON.where(named, _visible())).one_or_none()
    if row is None:
        raise NotFoundError(f"nobody is enrolled as {person_id!r}")
    return row


def _changeable(db: Connection, person_id: str) -> Any:
    """Whoever is on another list too is not a limited key's to change."""
    row = find_person(db, person_id)
    check_lists(row.lists.split("\n"))
    return row


def write_people(db: Connection, written: Sequence[api.Person]) -> None:
    """Store people, less their faces. One with no `create_time` is new."""
    check_lists(name for each in written for name in each.watchlists)
    now, keys, new = time.time(), [person_key(person.person_id) for person in written], []
    for key, person in zip(keys, written, strict=True):
        search_text = f"{person.person_id}\n{person.name}".casefold()
        values = {
            "name": person.name,
            "search_text": search_text,
            "reason": person.reason,
            "expires": person.expire_time.seconds,
            "updated": now,
        }
        if person.HasField("create_time"):
            db.execute(sql.update(people).where(people.c.key == key).values(values))
        else:
            new.append({"key": key, "person_id": person.person_id, "created": now, **values})
    if new:
        db.execute(sql.insert(people), new)
    rows = [
        {"key": key, "watchlist_id": name}
        for key, person in zip(keys, written, strict=True)
        for name in person.watchlists
    ]
    for name in _missing_watchlists(db, (name for each in written for name in each.watchlists)):
        db.execute(sql.insert(watchlists).values(watchlist_id=name))
    db.execute(sql.delete(memberships).where(memberships.c.key.in_(keys)))
    db.execute(sql.insert(memberships), rows)
    site.record_changes(db, keys)


def count_people(db: Connection, lists: Sequence[str] = ()) -> int:
    """`lists` have passed `known_watchlists`, so they are within the caller's reach."""
    if not (lists := lists or own_lists()):
        return db.execute(sql.select(sql.func.count()).where(in_force())).scalar_one()
    # The lists' own index gives this four times faster than a look at every person.
    key, name = memberships.c.key, memberships.c.watchlist_id
    query = sql.select(sql.func.count(key.distinct())).where(
        name.in_(lists), key.not_in(expired_keys())
    )
    return db.execute(query).scalar_one()


def known_watchlists(db: Connection, names: Iterable[str]) -> list[str]:
    """The names, cleaned. A misspelled list must not be taken for an empty one."""
    cleaned = [clean_id(name, "watchlist") for name in names]
    hidden = set(cleaned) - set(shown_lists(cleaned))
    if cleaned and (missing := hidden | _missing_watchlists(db, cleaned)):
        raise NotFoundError(f"there is no watchlist {min(missing)!r}")
    return cleaned


def _missing_watchlists(db: Connection, names: Iterable[str]) -> set[str]:
    wanted, column = set(names), watchlists.c.watchlist_id
    return wanted - set(db.scalars(sql.select(column).where(column.in_(wanted))))
