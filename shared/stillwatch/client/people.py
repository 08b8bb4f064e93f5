"""Enrolling people, and managing them and their watchlists."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from stillwatch.client.calls import Calls, ask, pages, stream, upload
from stillwatch.files import Photo, file_chunks, photo_bytes
from stillwatch.timestamps import timestamp
from stillwatch.v1 import (
    enrollment_pb2,
    people_pb2,
)
from stillwatch.v1.enrollment_pb2_grpc import EnrollmentServiceStub
from stillwatch.v1.people_pb2_grpc import PeopleServiceStub


class PeopleCalls(Calls):
    def enroll(
        self,
        person_id: str,
        photo: Photo,
        *,
        name: str = "",
        watchlists: Sequence[str] = (),
        replace: bool = False,
        reason: str = "",
        expires: datetime | None = None,
    ) -> enrollment_pb2.EnrollResponse:
        """Enroll a person, or add a photo to one. `replace` drops the faces that they have."""
        person = enrollment_pb2.Enrollee(
            person_id=person_id,
            name=name,
            watchlists=watchlists,
            replace=replace,
            reason=reason,
            expire_time=timestamp(expires.timestamp()) if expires else None,
        )
        request = enrollment_pb2.EnrollRequest(person=person, photo=photo_bytes(photo))
        return ask(self._enrollment.Enroll, request)

    def enroll_many(
        self, requests: Iterable[enrollment_pb2.EnrollRequest]
    ) -> Iterator[enrollment_pb2.BulkEnrollResponse]:
        """One result for each request, in order. A bad photo fails alone."""
        wrapped = (enrollment_pb2.BulkEnrollRequest(enrollment=each) for each in requests)
        return stream(self._enrollment.BulkEnroll, wrapped)

    def enroll_video(
        self, person: enrollment_pb2.Enrollee, video: Path
    ) -> enrollment_pb2.EnrollResponse:
        requests = upload(enrollment_pb2.EnrollVideoRequest, file_chunks(video), person=person)
        return ask(self._enrollment.EnrollVideo, requests).enrollment

    def person(
        self, person_id: str, include_pictures: bool = False
    ) -> people_pb2.GetPersonResponse:
        request = people_pb2.GetPersonRequest(
            person_id=person_id, include_pictures=include_pictures
        )
        return ask(self._people.GetPerson, request)

    def people(
        self, watchlist: str = "", search: str = "", *, include_file_digests: bool = False
    ) -> Iterator[people_pb2.Person]:
        request = people_pb2.ListPeopleRequest(
            watchlist=watchlist, search=search, include_file_digests=include_file_digests
        )
        return (each for page in pages(self._people.ListPeople, request) for each in page.people)

    def update_person(
        self,
        person_id: str,
        *,
        name: str | None = None,
        watchlists: Sequence[str] = (),
        reason: str | None = None,
        expires: datetime | Literal["never"] | None = None,
    ) -> people_pb2.Person:
        """What is not given stays as it is."""
        request = people_pb2.UpdatePersonRequest(
            person_id=person_id,
            name=name,
            watchlists=watchlists,
            reason=reason,
            expire_time=timestamp(expires.timestamp()) if isinstance(expires, datetime) else None,
            never_expires=expires == "never",
        )
        return ask(self._people.UpdatePerson, request).person

    def remove_person(
        self, person_id: str, watchlist: str = "", *, more_follow: bool = False
    ) -> bool:
        """Erase a person, or take them off one list. Returns whether they were erased.

        With `more_follow` on all but the last of many, a SQLite file is rewritten only once.
        """
        request = people_pb2.RemovePersonRequest(
            person_id=person_id, watchlist=watchlist, more_follow=more_follow
        )
        return ask(self._people.RemovePerson, request).erased

    def export_person(self, person_id: str) -> Iterator[people_pb2.ExportPersonResponse]:
        """All that is held on a person, a file at a time."""
        request = people_pb2.ExportPersonRequest(person_id=person_id)
        return stream(self._people.ExportPerson, request)

    def watchlists(self) -> Sequence[people_pb2.Watchlist]:
        return ask(self._people.ListWatchlists, people_pb2.ListWatchlistsRequest()).watchlists

    def create_watchlist(self, watchlist_id: str) -> None:
        ask(
            self._people.CreateWatchlist,
            people_pb2.CreateWatchlistRequest(watchlist_id=watchlist_id),
        )

    def delete_watchlist(self, watchlist_id: str) -> None:
        ask(
            self._people.DeleteWatchlist,
            people_pb2.DeleteWatchlistRequest(watchlist_id=watchlist_id),
        )

    @cached_property
    def _enrollment(self) -> EnrollmentServiceStub:
        return EnrollmentServiceStub(self._channel)

    @cached_property
    def _people(self) -> PeopleServiceStub:
        return PeopleServiceStub(self._channel)
