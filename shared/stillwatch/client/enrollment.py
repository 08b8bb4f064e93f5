"""Enrolling people, and adding and removing their faces."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

from stillwatch.client.calls import stream, unary, upload
from stillwatch.client.stubs import Stubs
from stillwatch.importing.files import PhotoSource, file_chunks, photo_bytes
from stillwatch.messages.timestamps import timestamp
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.people_pb2 import Person

Intent = Literal["new", "existing"] | None
"""Whether the id has to be a new person's or an existing one's. None accepts either."""

INTENTS = {None: api.INTENT_UNSPECIFIED, "new": api.INTENT_NEW, "existing": api.INTENT_EXISTING}


class EnrollmentCalls(Stubs):
    def enroll(
        self,
        person_id: str,
        photo: PhotoSource,
        *,
        name: str = "",
        watchlists: Sequence[str] = (),
        replace: bool = False,
        reason: str = "",
        expires: datetime | None = None,
        intent: Intent = None,
        force: bool = False,
        face_at: tuple[int, int] | None = None,
    ) -> api.EnrollResponse:
        """Enroll a person, or add a photo to one. `replace` drops the faces that they have.

        A face that is unlike the person's others raises NotReadyError, unless `force` is set.
        `face_at` is the x and y of a pixel in the face to take, where the photo shows several.
        """
        person = api.Enrollee(
            person_id=person_id,
            name=name,
            watchlists=watchlists,
            replace=replace,
            reason=reason,
            expire_time=timestamp(expires.timestamp()) if expires else None,
            intent=INTENTS[intent],
            force=force,
        )
        point = api.Point(x=round(face_at[0]), y=round(face_at[1])) if face_at else None
        request = api.EnrollRequest(person=person, photo=photo_bytes(photo), face_at=point)
        return unary(self._enrollment.Enroll, request)

    def enroll_many(
        self, requests: Iterable[api.EnrollRequest]
    ) -> Iterator[api.BulkEnrollResponse]:
        """One result for each request, in order. A bad photo fails alone.

        Neighboring requests with an equal `person` are judged together, so that a stranger's photo
        is refused even when it comes first. To see that, `requests` is read one ahead.
        """
        wrapped = (
            api.BulkEnrollRequest(
                enrollment=each,
                more_follow=bool(each and following and each.person == following.person),
            )
            for each, following in pairwise(chain(requests, [None]))
        )
        return stream(self._enrollment.BulkEnroll, wrapped)

    def enroll_video(self, person: api.Enrollee, video: Path) -> api.EnrollResponse:
        requests = upload(api.EnrollVideoRequest, file_chunks(video), person=person)
        return unary(self._enrollment.EnrollVideo, requests).enrollment

    def enroll_without_photo(self, person: api.Enrollee, problem: str) -> api.EnrollResponse:
        """List a person who has no usable photo, so that the site shows they are not watched."""
        request = api.EnrollWithoutPhotoRequest(person=person, photo_problem=problem)
        return unary(self._enrollment.EnrollWithoutPhoto, request).enrollment

    def detect_faces(self, photo: PhotoSource) -> Sequence[api.DetectedFace]:
        """A photo's faces from left to right, to choose one for `enroll`. Nothing is stored."""
        request = api.DetectFacesRequest(photo=photo_bytes(photo))
        return unary(self._enrollment.DetectFaces, request).faces

    def add_alert_face(self, alert_id: str, *, force: bool = False) -> api.EnrollResponse:
        """Enroll an alert's face as a further face of the alert's person."""
        request = api.AddAlertFaceRequest(alert_id=alert_id, force=force)
        return unary(self._enrollment.AddAlertFace, request).enrollment

    def remove_face(self, person_id: str, face_id: str) -> Person:
        """Erase one of the faces that `faces` lists. The person stays listed."""
        request = api.RemoveFaceRequest(person_id=person_id, face_id=face_id)
        return unary(self._enrollment.RemoveFace, request).person
