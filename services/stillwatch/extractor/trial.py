"""Watching a stream for a few seconds, to say what it shows."""

import statistics
import time
from functools import partial

from stillwatch.errors import InvalidInputError
from stillwatch.extractor.footage import open_footage
from stillwatch.extractor.region_scanner import RegionScanner
from stillwatch.v1.cameras_pb2 import Camera, TestCameraResponse
from stillwatch.validation.addresses import redacted_address
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box
from stillwatch.vision.media.region_of_interest import WHOLE, RegionOfInterest
from stillwatch.vision.media.video import Video
from stillwatch.vision.tracks.sampling import Sampling


def view_of(camera: Camera) -> RegionOfInterest:
    region = camera.region
    box = Box(region.x, region.y, region.width, region.height)
    return RegionOfInterest(camera.rotation, box if box.area else WHOLE)


async def try_camera(
    camera: Camera, seconds: float, detector: Detector, smallest_face: int
) -> TestCameraResponse:
    source, view = redacted_address(camera.address), view_of(camera)
    scanner = RegionScanner(detector, Sampling(), camera.smallest_face or smallest_face, view)
    widths: dict[int, float] = {}
    async with open_footage(camera.address) as footage:
        assert isinstance(footage.video, Video)
        live, end = footage.video.go_live(view), time.monotonic() + seconds
        while time.monotonic() < end and (frame := await footage.next_frame()):
            await footage.run(partial(scanner.scan, frame))
            for track in scanner.visible:
                widths[track.number] = max(widths.get(track.number, 0), track.box.width)
    if live.feed.failure:
        raise InvalidInputError(live.feed.failure)
    return TestCameraResponse(
        source=source,
        codec=live.codec,
        width=scanner.width,
        height=scanner.height,
        frame_rate=live.feed.frame_rate,
        keyframe_seconds=live.keyframe_seconds,
        tracks=len(widths),
        face_width=round(statistics.median(widths.values() or [0])),
    )
