"""Managing the enrolled people and their watchlists."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from stillwatch.client.calls import pages, stream, unary
from stillwatch.client.stubs import Stubs
from stillwatch.limits import MAX_PAGE_SIZE
from stillwatch.messages.timestamps import timestamp
from stillwatch.v1 import people_pb2

Expiry = datetime | Literal["never"] | None
"""None leaves a person's expiry date as it is."""

LISTED_STATES = (people_pb2.PERSON_STATE_WATCHED, people_pb2.PERSON_STATE_NO_USABLE_PHOTO)
LEFT_STATES = (people_pb2.PERSON_STATE_EXPIRED, people_pb2.PERSON_STATE_UNLISTED)
ALL_STATES = (*LISTED_STATES, *LEFT_STATES)


class PeopleCalls(Stubs):
    def person(
        self, person_id: str, include_pictures: bool = False
    ) -> people_pb2.GetPersonResponse:
        request = people_pb2.GetPersonRequest(
            person_id=person_id, include_pictures=include_pictures
        )
        return unary(self._people.GetPerson, request)

    def people(
        self,
        watchlist: str = "",
        search: str = "",
        *,
        include_file_digests: bool = False,
        states: Sequence[people_pb2.PersonState.ValueType] = (),
    ) -> Iterator[people_pb2.Person]:
        """The people, by id. `states=LEFT_STATES` gives those who left and are not yet erased."""
        return self._list_people(
            watchlist=watchlist,
            search=search,
            include_file_digests=include_file_digests,
            states=states,
        )

    def people_by_id(self, person_ids: Sequence[str]) -> Iterator[people_pb2.Person]:
        """Those of these people who exist, whether they are listed or have left."""
        for start in range(0, len(person_ids), MAX_PAGE_SIZE):
            some = person_ids[start : start + MAX_PAGE_SIZE]
            yield from self._list_people(person_ids=some, states=ALL_STATES)

    def faces(self, person_id: str) -> Sequence[people_pb2.PersonFace]:
        """The faces that a person is recognized by, with their pictures."""
        return unary(self._people.ListFaces, people_pb2.ListFacesRequest(person_id=person_id)).faces

    def update_person(
        self,
        person_id: str,
        *,
        name: str | None = None,
        watchlists: Sequence[str] = (),
        reason: str | None = None,
        expires: Expiry = None,
    ) -> people_pb2.Person:
        """Change a person's record. What is not given stays as it is."""
        request = people_pb2.UpdatePersonRequest(
            person_id=person_id,
            name=name,
            watchlists=watchlists,
            reason=reason,
            **_expiry_fields(expires),
        )
        return unary(self._people.UpdatePerson, request).person

    def unlist_person(
        self, person_id: str, watchlist: str = "", *, more_follow: bool = False
    ) -> people_pb2.UnlistPersonResponse:
        """Take a person off one list, or off all. With no list left they leave.

        Someone who has left matches nothing, and is erased after the site's waiting period.
        """
        request = people_pb2.UnlistPersonRequest(
            person_id=person_id, watchlist=watchlist, more_follow=more_follow
        )
        return unary(self._people.UnlistPerson, request)

    def reinstate_person(
        self, person_id: str, *, watchlists: Sequence[str] = (), expires: Expiry = None
    ) -> people_pb2.Person:
        """Put back someone who has left, by default on the lists that they were last on."""
        request = people_pb2.ReinstatePersonRequest(
            person_id=person_id, watchlists=watchlists, **_expiry_fields(expires)
        )
        return unary(self._people.ReinstatePerson, request).person

    def move_people(
        self, source: str, target: str, person_ids: Sequence[str] = (), *, everyone: bool = False
    ) -> int:
        """Move people from one watchlist to another, all or none. Returns how many moved."""
        request = people_pb2.MovePeopleRequest(
            from_watchlist=source, to_watchlist=target, person_ids=person_ids, everyone=everyone
        )
        return unary(self._people.MovePeople, request).moved

    def remove_person(
        self, person_id: str, watchlist: str = "", *, more_follow: bool = False
    ) -> bool:
        """Erase a person at once, or take them off one of several lists. Returns True if erased.

        With `more_follow` on all but the last of many, a SQLite file is rewritten only once.
        """
        request = people_pb2.RemovePersonRequest(
            person_id=person_id, watchlist=watchlist, more_follow=more_follow
        )
        return unary(self._people.RemovePerson, request).erased

    def export_person(self, person_id: str) -> Iterator[people_pb2.ExportPersonResponse]:
        """All that is held on a person, a file at a time."""
        request = people_pb2.ExportPersonRequest(person_id=person_id)
        return stream(self._people.ExportPerson, request)

    def watchlists(self) -> Sequence[people_pb2.Watchlist]:
        return unary(self._people.ListWatchlists, people_pb2.ListWatchlistsRequest()).watchlists

    def create_watchlist(self, watchlist_id: str) -> None:
        request = people_pb2.CreateWatchlistRequest(watchlist_id=watchlist_id)
        unary(self._people.CreateWatchlist, request)

    def rename_watchlist(self, watchlist_id: str, new_id: str) -> people_pb2.Watchlist:
        """Rename a watchlist, also where people, cameras, keys and receivers refer to it."""
        request = people_pb2.RenameWatchlistRequest(
            watchlist_id=watchlist_id, new_watchlist_id=new_id
        )
        return unary(self._people.RenameWatchlist, request).watchlist

    def delete_watchlist(self, watchlist_id: str) -> None:
        request = people_pb2.DeleteWatchlistRequest(watchlist_id=watchlist_id)
        unary(self._people.DeleteWatchlist, request)

    def _list_people(self, **only: Any) -> Iterator[people_pb2.Person]:
        listed = pages(self._people.ListPeople, people_pb2.ListPeopleRequest(**only))
        return (each for page in listed for each in page.people)


def _expiry_fields(expires: Expiry) -> dict[str, Any]:
    if isinstance(expires, datetime):
        return {"expire_time": timestamp(expires.timestamp())}
    return {"never_expires": expires == "never"}
