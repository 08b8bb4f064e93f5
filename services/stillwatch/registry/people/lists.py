"""Making, renaming and deleting watchlists, and moving people between them."""

import asyncio
import time

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import KEY_CACHE_SECONDS, check_key_watchlists
from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, NotReadyError
from stillwatch.limits import MAX_PAGE_SIZE
from stillwatch.registry import site, tables
from stillwatch.registry.access.key_scope import is_on, shown_lists
from stillwatch.registry.people import names
from stillwatch.registry.people.people import known_watchlists
from stillwatch.registry.people.states import in_states, left_before
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.cameras import camera_watchlists
from stillwatch.registry.tables.people import memberships, people, watchlists
from stillwatch.v1 import people_pb2 as api
from stillwatch.validation.identifiers import clean_id, person_key

MAX_KEYS_PER_STATEMENT = 10_000


class Watchlists(Store):
    @writing
    def CreateWatchlist(
        self, db: Connection, request: api.CreateWatchlistRequest
    ) -> api.CreateWatchlistResponse:
        name = clean_id(request.watchlist_id, "watchlist")
        _check_unused(db, name)
        names.ensure_watchlists(db, [name])
        return api.CreateWatchlistResponse(watchlist=api.Watchlist(watchlist_id=name))

    @reading
    def ListWatchlists(
        self, db: Connection, request: api.ListWatchlistsRequest
    ) -> api.ListWatchlistsResponse:
        return api.ListWatchlistsResponse(watchlists=_counted(db).values())

    async def RenameWatchlist(
        self, request: api.RenameWatchlistRequest
    ) -> api.RenameWatchlistResponse:
        response = await self._rename(request)
        # Wait for the gateways' cached keys to expire, since those may hold the old name.
        await asyncio.sleep(KEY_CACHE_SECONDS)
        return response

    @writing
    def _rename(
        self, db: Connection, request: api.RenameWatchlistRequest
    ) -> api.RenameWatchlistResponse:
        (old,) = known_watchlists(db, [request.watchlist_id])
        new = clean_id(request.new_watchlist_id, "new name")
        if new != old:
            _check_unused(db, new, except_for=old)
            revision = site.count_up(db, tables.site.site.c.revision)
            db.execute(sql.insert(watchlists).values(watchlist_id=new, renamed_revision=revision))
            _move(db, _members(db, old), old, new)
            searching = camera_watchlists.c.watchlist_id == old
            db.execute(sql.update(camera_watchlists).where(searching).values(watchlist_id=new))
            names.rename_in_keys_and_receivers(db, old, new)
            db.execute(sql.delete(watchlists).where(watchlists.c.watchlist_id == old))
        return api.RenameWatchlistResponse(watchlist=_counted(db)[new])

    @writing
    def MovePeople(self, db: Connection, request: api.MovePeopleRequest) -> api.MovePeopleResponse:
        source, target = known_watchlists(db, [request.from_watchlist, request.to_watchlist])
        if source == target:
            raise InvalidInputError(f"both names are those of the watchlist {source!r}")
        if request.everyone == bool(request.person_ids) or len(request.person_ids) > MAX_PAGE_SIZE:
            raise InvalidInputError(f"give 1 to {MAX_PAGE_SIZE:,} person ids, or else `everyone`")
        keys = _members(db, source)
        if named := {person_key(clean_id(each)): each for each in request.person_ids}:
            # Whoever is on the second list already may have been moved by an earlier try.
            if missing := named.keys() - {*keys, *_members(db, target)}:
                person_id = min(named[key] for key in missing)
                raise NotFoundError(f"{person_id!r} is not on the watchlist {source!r}")
            keys = [key for key in keys if key in named]
        _move(db, keys, source, target)
        return api.MovePeopleResponse(moved=len(keys))

    @writing
    def DeleteWatchlist(
        self, db: Connection, request: api.DeleteWatchlistRequest
    ) -> api.DeleteWatchlistResponse:
        (name,) = known_watchlists(db, [request.watchlist_id])
        counts = _counted(db)[name]
        if counts.person_count:
            raise NotReadyError(
                f"the watchlist {name!r} still has people on it ({counts.person_count})"
            )
        if counts.left_count:
            raise NotReadyError(
                f"people who have left the watchlist {name!r} can still be put back on it "
                f"({counts.left_count}); erase them, or move them to another list"
            )
        searching = sql.select(camera_watchlists.c.camera_id).filter_by(watchlist_id=name)
        if camera := db.scalar(searching.limit(1)):
            raise NotReadyError(f"the camera {camera!r} searches the watchlist {name!r}")
        db.execute(sql.delete(watchlists).where(watchlists.c.watchlist_id == name))
        return api.DeleteWatchlistResponse()


def _check_unused(db: Connection, name: str, except_for: str = "") -> None:
    if (taken := names.spellings(db, [name]).get(name, except_for)) != except_for:
        raise AlreadyExistsError(f"there is a watchlist {taken!r} already")


def _counted(db: Connection) -> dict[str, api.Watchlist]:
    """The lists that the caller may know of, in order of name."""
    name, key = memberships.c.watchlist_id, memberships.c.key

    def members(*conditions: sql.ColumnElement[bool]) -> dict[str, int]:
        counts = sql.select(name, sql.func.count()).where(*conditions).group_by(name)
        return dict(db.execute(counts).all())

    no_photo = sql.select(people.c.key).where(in_states([api.PERSON_STATE_NO_USABLE_PHOTO]))
    everyone, faceless = members(), members(key.in_(no_photo))
    left = members(key.in_(left_before(time.time())))
    return {
        each: api.Watchlist(
            watchlist_id=each,
            person_count=everyone.get(each, 0) - left.get(each, 0),
            no_photo_count=faceless.get(each, 0),
            left_count=left.get(each, 0),
        )
        for each in sorted(shown_lists(db.scalars(sql.select(watchlists.c.watchlist_id))))
    }


def _members(db: Connection, name: str) -> list[int]:
    return list(db.scalars(sql.select(memberships.c.key).where(memberships.c.watchlist_id == name)))


def _move(db: Connection, keys: list[int], source: str, target: str) -> None:
    name = memberships.c.watchlist_id
    for start in range(0, len(keys), MAX_KEYS_PER_STATEMENT):
        part = keys[start : start + MAX_KEYS_PER_STATEMENT]
        theirs = memberships.c.key.in_(part)
        check_key_watchlists(db.scalars(sql.select(name).where(theirs).distinct()).all())
        on_both = is_on(memberships.c.key, [target])
        db.execute(sql.delete(memberships).where(theirs, name == source, on_both))
        moved = sql.update(memberships).where(theirs, name == source)
        db.execute(moved.values(watchlist_id=target))
        site.record_changes(db, part)
