"""The Python client.

    with Client("localhost:50051") as site:
        site.enroll("ada", Path("ada.jpg"))
        for event in site.screen(Path("door.mp4")):
            if event.HasField("alert"):
                print(event.alert.person_id)

Answers are the messages of `stillwatch.v1`. Failures raise the errors of `stillwatch.errors`.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import grpc

from stillwatch.calls import ask, stream
from stillwatch.files import Photo, archive_chunks, file_chunks, photo_bytes
from stillwatch.identifiers import shown_name
from stillwatch.limits import MOST_GRPC_MESSAGE_BYTES, MOST_PAGE_SIZE
from stillwatch.v1 import (
    alerts_pb2,
    cameras_pb2,
    enrollment_pb2,
    people_pb2,
    recognition_pb2,
    site_pb2,
)
from stillwatch.v1.alerts_pb2_grpc import AlertServiceStub
from stillwatch.v1.cameras_pb2_grpc import CameraServiceStub
from stillwatch.v1.enrollment_pb2_grpc import EnrollmentServiceStub
from stillwatch.v1.people_pb2_grpc import PeopleServiceStub
from stillwatch.v1.recognition_pb2_grpc import RecognitionServiceStub
from stillwatch.v1.site_pb2_grpc import SiteServiceStub
from stillwatch.v1.types_pb2 import FaceResult, Scope


class Client:
    """A connection to a gateway. Threads may share it."""

    def __init__(self, address: str = "127.0.0.1:50051") -> None:
        options = [
            ("grpc.max_receive_message_length", MOST_GRPC_MESSAGE_BYTES),
            # Where the name stands for several gateways, each gets its share of the calls.
            ("grpc.lb_policy_name", "round_robin"),
        ]
        self._channel = grpc.insecure_channel(address, options)
        self._enrollment = EnrollmentServiceStub(self._channel)
        self._recognition = RecognitionServiceStub(self._channel)
        self._people = PeopleServiceStub(self._channel)
        self._alerts = AlertServiceStub(self._channel)
        self._cameras = CameraServiceStub(self._channel)
        self._site = SiteServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def enroll(
        self,
        person_id: str,
        photo: Photo,
        *,
        name: str = "",
        watchlists: Sequence[str] = (),
        replace: bool = False,
    ) -> enrollment_pb2.EnrollResponse:
        """Enroll a person, or add a photo to one. `replace` drops the faces that they have."""
        person = enrollment_pb2.Enrollee(
            person_id=person_id, name=name, watchlists=watchlists, replace=replace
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
        requests = _upload(enrollment_pb2.EnrollVideoRequest, file_chunks(video), person=person)
        return ask(self._enrollment.EnrollVideo, requests).enrollment

    def identify(self, photo: Photo, scope: Scope | None = None) -> Sequence[FaceResult]:
        """Every face of the photo, largest first."""
        request = recognition_pb2.IdentifyRequest(photo=photo_bytes(photo), scope=scope)
        return ask(self._recognition.Identify, request).faces

    def identify_many(
        self, photos: Iterable[Photo], scope: Scope | None = None
    ) -> Iterator[recognition_pb2.BulkIdentifyResponse]:
        """One result for each photo, in order. A bad photo fails alone."""
        requests = (
            recognition_pb2.IdentifyRequest(photo=photo_bytes(p), scope=scope) for p in photos
        )
        wrapped = (recognition_pb2.BulkIdentifyRequest(identification=each) for each in requests)
        return stream(self._recognition.BulkIdentify, wrapped)

    def verify(self, person_id: str, photo: Photo, false_alarm_rate: float = 0) -> FaceResult:
        request = recognition_pb2.VerifyRequest(
            person_id=person_id, photo=photo_bytes(photo), false_alarm_rate=false_alarm_rate
        )
        return ask(self._recognition.Verify, request).face

    def compare(self, first: Photo, second: Photo, false_alarm_rate: float = 0) -> FaceResult:
        request = recognition_pb2.CompareRequest(
            first_photo=photo_bytes(first),
            second_photo=photo_bytes(second),
            false_alarm_rate=false_alarm_rate,
        )
        return ask(self._recognition.Compare, request).face

    def screen(
        self,
        source: Path | str,
        scope: Scope | None = None,
        *,
        frame_rate: float = 30,
        include_tracks: bool = False,
    ) -> Iterator[recognition_pb2.ScreenResponse]:
        """Screen a video, a folder of frames taken at `frame_rate`, or a stream's address."""
        header = recognition_pb2.ScreenHeader(scope=scope, include_tracks=include_tracks)
        chunks: Iterable[bytes] = ()
        if isinstance(source, str) and "://" in source:
            header.url = source
        else:
            path = Path(source)
            header.source = shown_name(path.absolute().name)
            header.frame_rate = frame_rate if path.is_dir() else 0
            chunks = archive_chunks(path) if path.is_dir() else file_chunks(path)
        requests = _upload(recognition_pb2.ScreenRequest, chunks, header=header)
        return stream(self._recognition.Screen, requests)

    def person(
        self, person_id: str, include_pictures: bool = False
    ) -> people_pb2.GetPersonResponse:
        request = people_pb2.GetPersonRequest(
            person_id=person_id, include_pictures=include_pictures
        )
        return ask(self._people.GetPerson, request)

    def people(self, watchlist: str = "", search: str = "") -> Iterator[people_pb2.Person]:
        request = people_pb2.ListPeopleRequest(watchlist=watchlist, search=search)
        return (each for page in _pages(self._people.ListPeople, request) for each in page.people)

    def update_person(
        self, person_id: str, *, name: str | None = None, watchlists: Sequence[str] = ()
    ) -> people_pb2.Person:
        request = people_pb2.UpdatePersonRequest(
            person_id=person_id, name=name, watchlists=watchlists
        )
        return ask(self._people.UpdatePerson, request).person

    def remove_person(self, person_id: str) -> None:
        ask(self._people.RemovePerson, people_pb2.RemovePersonRequest(person_id=person_id))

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

    def alert(self, alert_id: str) -> alerts_pb2.GetAlertResponse:
        return ask(self._alerts.GetAlert, alerts_pb2.GetAlertRequest(alert_id=alert_id))

    def alerts(self, only: alerts_pb2.AlertFilter | None = None) -> Iterator[alerts_pb2.Alert]:
        """Newest first."""
        request = alerts_pb2.ListAlertsRequest(filter=only)
        return (each for page in _pages(self._alerts.ListAlerts, request) for each in page.alerts)

    def watch_alerts(
        self, only: alerts_pb2.AlertFilter | None = None, cursor: str = ""
    ) -> Iterator[alerts_pb2.WatchAlertsResponse]:
        """Alerts as they come, after a first response that holds only the starting cursor."""
        request = alerts_pb2.WatchAlertsRequest(filter=only, cursor=cursor)
        return stream(self._alerts.WatchAlerts, request)

    def cameras(self) -> Sequence[cameras_pb2.Camera]:
        return ask(self._cameras.ListCameras, cameras_pb2.ListCamerasRequest()).cameras

    def camera(self, camera_id: str) -> cameras_pb2.Camera:
        request = cameras_pb2.GetCameraRequest(camera_id=camera_id)
        return ask(self._cameras.GetCamera, request).camera

    def put_camera(
        self, camera: cameras_pb2.Camera, *, fields: Sequence[str] = (), only_new: bool = False
    ) -> cameras_pb2.Camera:
        """Add a camera or change it: all of its settings, or only the named `fields`."""
        request = cameras_pb2.PutCameraRequest(camera=camera, only_new=only_new)
        request.update_mask.paths.extend(fields)
        return ask(self._cameras.PutCamera, request).camera

    def apply_cameras(
        self, cameras: Iterable[cameras_pb2.Camera], *, prune: bool = False, dry_run: bool = False
    ) -> cameras_pb2.ApplyCamerasResponse:
        """Declare them all, or none if one is at fault. `prune` removes every other camera."""
        request = cameras_pb2.ApplyCamerasRequest(cameras=cameras, prune=prune, dry_run=dry_run)
        return ask(self._cameras.ApplyCameras, request)

    def test_camera(
        self, camera: cameras_pb2.Camera, seconds: float = 0
    ) -> cameras_pb2.TestCameraResponse:
        """Watch a stream briefly. A camera with no address stands for the stored one of its id."""
        request = cameras_pb2.TestCameraRequest(camera=camera, seconds=seconds)
        return ask(self._cameras.TestCamera, request)

    def remove_camera(self, camera_id: str) -> None:
        ask(self._cameras.RemoveCamera, cameras_pb2.RemoveCameraRequest(camera_id=camera_id))

    def status(self) -> site_pb2.GetStatusResponse:
        return ask(self._site.GetStatus, site_pb2.GetStatusRequest())

    def add_calibration_photos(
        self, requests: Iterable[site_pb2.AddCalibrationPhotosRequest]
    ) -> Iterator[site_pb2.AddCalibrationPhotosResponse]:
        """One result for each request, in order. The faces take effect at the next `rebuild`."""
        return stream(self._site.AddCalibrationPhotos, iter(requests))

    def add_calibration_video(self, video: Path, camera: str = "") -> int:
        """How many faces were taken. They take effect at the next `rebuild`."""
        requests = _upload(site_pb2.AddCalibrationVideoRequest, file_chunks(video), camera=camera)
        return ask(self._site.AddCalibrationVideo, requests).faces

    def erase_calibration(self, camera: str | None = None) -> int:
        return ask(
            self._site.EraseCalibration, site_pb2.EraseCalibrationRequest(camera=camera)
        ).faces

    def rebuild(
        self, recognizer: str = "", options: Mapping[str, Any] | None = None
    ) -> Iterator[site_pb2.RebuildResponse]:
        """Progress, until the new generation has taken over. Nothing starts until it is read."""
        text = "" if options is None else json.dumps(options)
        return stream(
            self._site.Rebuild, site_pb2.RebuildRequest(recognizer=recognizer, options=text)
        )


def _upload(kind: Callable[..., Any], chunks: Iterable[bytes], **opening: Any) -> Iterator[Any]:
    yield kind(**opening)
    yield from (kind(chunk=chunk) for chunk in chunks)


def _pages(method: Any, request: Any) -> Iterator[Any]:
    request.page_size = MOST_PAGE_SIZE
    while True:
        page = ask(method, request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
