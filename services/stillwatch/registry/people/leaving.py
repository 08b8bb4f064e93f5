"""Taking people off their lists, putting them back, and erasing them on request."""

import asyncio
import time

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.registry import site
from stillwatch.registry.access import audit
from stillwatch.registry.people.erasure import erase
from stillwatch.registry.people.people import (
    find_changeable,
    known_watchlists,
    person_of,
    rewrite_person,
    set_expiry,
)
from stillwatch.registry.storage.database import Store, writing
from stillwatch.registry.tables.people import people
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.access_pb2 import ACTION_CHANGED, ACTION_ERASED
from stillwatch.validation.identifiers import clean_id, person_key
from stillwatch.validation.listing import has_left


class Leaving(Store):
    async def RemovePerson(self, request: api.RemovePersonRequest) -> api.RemovePersonResponse:
        response = await self._remove(request)
        if response.erased and not request.more_follow:
            await asyncio.to_thread(self.database.engines.scrub)
        return response

    async def UnlistPerson(self, request: api.UnlistPersonRequest) -> api.UnlistPersonResponse:
        response = await self._unlist(request)
        if response.erased and not request.more_follow:
            await asyncio.to_thread(self.database.engines.scrub)
        return response

    @writing
    def ReinstatePerson(
        self, db: Connection, request: api.ReinstatePersonRequest
    ) -> api.ReinstatePersonResponse:
        person = person_of(find_changeable(db, request.person_id))
        lists = [clean_id(each, "watchlist") for each in request.watchlists]
        # Someone who is listed already keeps their lists, so that the call is safe to repeat.
        if has_left(person) and lists:
            del person.watchlists[:]
        person.watchlists.extend(lists)
        set_expiry(person, request)
        if 0 < person.expire_time.seconds <= time.time():
            raise InvalidInputError(
                f"the expiry date of {person.person_id!r} has passed; give a new one, or say that "
                "they never expire"
            )
        person.ClearField("state")
        return api.ReinstatePersonResponse(person=rewrite_person(db, person))

    @writing
    def _remove(self, db: Connection, request: api.RemovePersonRequest) -> api.RemovePersonResponse:
        person = person_of(find_changeable(db, request.person_id))
        if _keep_on_other_lists(db, person, request.watchlist):
            # The gateway logged the call as an erasure, so record that they were kept.
            audit.record(db, ACTION_CHANGED, "KeepOnOtherLists", person.person_id)
            return api.RemovePersonResponse()
        erase(db, [person_key(person.person_id)])
        return api.RemovePersonResponse(erased=True)

    @writing
    def _unlist(self, db: Connection, request: api.UnlistPersonRequest) -> api.UnlistPersonResponse:
        row = find_changeable(db, request.person_id)
        person = person_of(row)
        if not _keep_on_other_lists(db, person, request.watchlist):
            if not row.erase_after_days:
                erase(db, [row.key])
                # The gateway logged the call as a change, so record the erasure too.
                audit.record(db, ACTION_ERASED, "EraseUnlisted", row.person_id)
                return api.UnlistPersonResponse(erased=True)
            if not has_left(person):
                theirs = sql.update(people).where(people.c.key == row.key)
                db.execute(theirs.values(unlisted=time.time()))
                site.record_changes(db, [row.key])
        return api.UnlistPersonResponse(person=person_of(find_changeable(db, row.person_id)))


def _keep_on_other_lists(db: Connection, person: api.Person, watchlist: str) -> bool:
    """Take them off that list if they are on others too, and say whether they were."""
    if not watchlist:
        return False
    (name,) = known_watchlists(db, [watchlist])
    if name not in person.watchlists:
        raise NotFoundError(f"{person.person_id!r} is not on the watchlist {name!r}")
    if len(person.watchlists) == 1:
        return False
    person.watchlists.remove(name)
    rewrite_person(db, person)
    return True
