"""Watching a stream for a few seconds, to say what it shows."""

import statistics
import time
from contextlib import closing

from stillwatch.addresses import shown_address
from stillwatch.errors import InvalidInputError
from stillwatch.v1.cameras_pb2 import Camera, TestCameraResponse
from stillwatch.vision.detector import Detector
from stillwatch.vision.face import Box
from stillwatch.vision.sampling import Sampling
from stillwatch.vision.video import Video
from stillwatch.vision.view import WHOLE, View
from stillwatch.vision.viewing import ViewScanner


def view_of(camera: Camera) -> View:
    region = camera.region
    box = Box(region.x, region.y, region.width, region.height)
    return View(camera.rotation, box if box.area else WHOLE)


def try_camera(
    camera: Camera, seconds: float, detector: Detector, smallest_face: int
) -> TestCameraResponse:
    source, view = shown_address(camera.address), view_of(camera)
    scanner = ViewScanner(detector, Sampling(), camera.smallest_face or smallest_face, view)
    video = Video(camera.address)
    live, started = video.go_live(view), time.monotonic()
    widths: dict[int, float] = {}
    with closing(iter(video)) as frames:
        for frame in frames:
            scanner.scan(frame)
            for track in scanner.visible:
                widths[track.number] = max(widths.get(track.number, 0), track.box.width)
            if time.monotonic() - started >= seconds:
                break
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
