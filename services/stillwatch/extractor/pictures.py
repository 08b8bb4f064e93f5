"""Takes a camera's current picture, and blurs every face but those of listed people."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.bus.bus import Bus
from stillwatch.errors import BusyError, InvalidInputError, StillwatchError
from stillwatch.extractor.blurring import blurred
from stillwatch.extractor.footage import open_footage
from stillwatch.extractor.trial import view_of
from stillwatch.messages.wire import pack_face
from stillwatch.v1.cameras_pb2 import Camera, GetCameraPictureResponse
from stillwatch.v1.fusion_pb2 import MatchFacesRequest
from stillwatch.v1.fusion_pb2_grpc import FusionServiceStub
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.v1.types_pb2 import VERDICT_MATCH, Scope
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box
from stillwatch.vision.media.video import Video
from stillwatch.vision.stills import find_faces

MAX_AT_ONCE = 8
"""A console that shows many cameras must leave room for the extractor's other calls."""

FRAME_SECONDS = 20
"""How long to wait for a keyframe."""

MATCHING_SECONDS = 5

# One thread, so that pictures never take more than a core from the cameras being screened.
_thread = ThreadPoolExecutor(1, "pictures")


class Pictures:
    def __init__(self, bus: Bus) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._fusion = FusionServiceStub(bus.channel())
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)

    async def take(self, camera: Camera, detector: Detector) -> GetCameraPictureResponse:
        if self._slots.locked():
            raise BusyError(f"the extractor is taking {MAX_AT_ONCE} pictures; try again shortly")
        async with self._slots:
            image, taken = await _current_frame(camera), GetCameraPictureResponse()
            try:
                shown = await self._listed_faces(detector, image, camera.watchlists)
            except StillwatchError as error:
                shown, taken.problem = [], str(error)
            loop = asyncio.get_running_loop()
            taken.picture = await loop.run_in_executor(_thread, _jpeg, detector, image, shown)
            taken.faces_shown = len(shown)
            return taken

    async def _listed_faces(
        self, detector: Detector, image: Image, watchlists: Sequence[str]
    ) -> list[Box]:
        loop = asyncio.get_running_loop()
        if not (faces := await loop.run_in_executor(_thread, find_faces, detector, image)):
            return []
        # The scope names no camera, whose own rate may be looser than the site's.
        search = PrepareQueryRequest(scope=Scope(watchlists=watchlists))
        query = (await self._registry.PrepareQuery(search, timeout=MATCHING_SECONDS)).query
        request = MatchFacesRequest(query=query, faces=map(pack_face, faces))
        matched = await self._fusion.MatchFaces(request, timeout=MATCHING_SECONDS)
        pairs = zip(faces, matched.results, strict=True)
        return [face.box for face, result in pairs if result.verdict == VERDICT_MATCH]


async def _current_frame(camera: Camera) -> Image:
    """The frame is turned upright but not cropped: the camera's region only limits searching."""
    view = view_of(camera)
    async with open_footage(camera.address) as footage:
        assert isinstance(footage.video, Video)
        feed = footage.video.go_live(view).feed
        try:
            frame = await asyncio.wait_for(footage.next_frame(), FRAME_SECONDS)
        except TimeoutError:
            raise InvalidInputError(f"the camera sent no picture in {FRAME_SECONDS} s") from None
        finally:
            feed.stop()
    if frame is None:
        raise InvalidInputError(feed.failure or "the stream ended without a picture")
    return np.ascontiguousarray(view.upright(frame.image))


def _jpeg(detector: Detector, image: Image, shown: Sequence[Box]) -> bytes:
    picture = blurred(detector, image, shown)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
