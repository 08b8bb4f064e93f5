"""Searching photos and video."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from stillwatch.client.calls import stream, unary, upload
from stillwatch.client.stubs import Stubs
from stillwatch.importing.files import PhotoSource, archive_chunks, file_chunks, photo_bytes
from stillwatch.v1 import recognition_pb2
from stillwatch.v1.types_pb2 import FaceResult, Scope
from stillwatch.validation.identifiers import terminal_safe


class RecognitionCalls(Stubs):
    def identify(self, photo: PhotoSource, scope: Scope | None = None) -> Sequence[FaceResult]:
        """Every face of the photo, largest first."""
        request = recognition_pb2.IdentifyRequest(photo=photo_bytes(photo), scope=scope)
        return unary(self._recognition.Identify, request).faces

    def identify_many(
        self, photos: Iterable[PhotoSource], scope: Scope | None = None
    ) -> Iterator[recognition_pb2.BulkIdentifyResponse]:
        """One result for each photo, in order. A bad photo fails alone."""
        requests = (
            recognition_pb2.IdentifyRequest(photo=photo_bytes(p), scope=scope) for p in photos
        )
        wrapped = (recognition_pb2.BulkIdentifyRequest(identification=each) for each in requests)
        return stream(self._recognition.BulkIdentify, wrapped)

    def verify(self, person_id: str, photo: PhotoSource, false_alarm_rate: float = 0) -> FaceResult:
        request = recognition_pb2.VerifyRequest(
            person_id=person_id, photo=photo_bytes(photo), false_alarm_rate=false_alarm_rate
        )
        return unary(self._recognition.Verify, request).face

    def compare(
        self, first: PhotoSource, second: PhotoSource, false_alarm_rate: float = 0
    ) -> FaceResult:
        request = recognition_pb2.CompareRequest(
            first_photo=photo_bytes(first),
            second_photo=photo_bytes(second),
            false_alarm_rate=false_alarm_rate,
        )
        return unary(self._recognition.Compare, request).face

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
            header.source = terminal_safe(path.absolute().name)
            header.frame_rate = frame_rate if path.is_dir() else 0
            chunks = archive_chunks(path) if path.is_dir() else file_chunks(path)
        requests = upload(recognition_pb2.ScreenRequest, chunks, header=header)
        return stream(self._recognition.Screen, requests)
