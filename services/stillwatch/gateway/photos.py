"""Having an extractor find the faces of photos."""

from collections.abc import Sequence

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import check, failure_of
from stillwatch.errors import TooLargeError
from stillwatch.gateway.retrying import retry_transient
from stillwatch.limits import MAX_PHOTO_BYTES
from stillwatch.v1.extractor_pb2 import CHOICE_UNSPECIFIED, Choice, FindFacesRequest, PhotoFaces
from stillwatch.v1.extractor_pb2_grpc import ExtractorServiceStub
from stillwatch.v1.internal_pb2 import Face


class Photos:
    def __init__(self, bus: Bus) -> None:
        self._extractor = ExtractorServiceStub(bus.channel())

    async def faces(
        self, photos: Sequence[bytes], choice: Choice.ValueType = CHOICE_UNSPECIFIED
    ) -> list[PhotoFaces]:
        """For each photo, its faces or why it cannot be used."""
        fitting = [photo for photo in photos if len(photo) <= MAX_PHOTO_BYTES]
        request = FindFacesRequest(photos=fitting, choice=choice)
        found = iter((await retry_transient(lambda: self._extractor.FindFaces(request))).photos)
        too_large = failure_of(TooLargeError(f"the photo is over {MAX_PHOTO_BYTES // 2**20} MiB"))
        return [
            next(found) if len(photo) <= MAX_PHOTO_BYTES else PhotoFaces(failure=too_large)
            for photo in photos
        ]


def only_face(found: PhotoFaces, which: str = "") -> Face:
    found.failure.message = which + found.failure.message
    check(found.failure)
    return found.faces[0]
