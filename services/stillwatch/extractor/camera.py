"""Runs one camera: connects, screens, and connects again when the stream drops."""

import asyncio
import logging
import random
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stillwatch.bus.bus import Bus
from stillwatch.errors import StillwatchError
from stillwatch.extractor.backlog import Backlog
from stillwatch.extractor.buffer import MemoryBudget
from stillwatch.extractor.footage import Footage, open_footage
from stillwatch.extractor.queries import QueryWatcher
from stillwatch.extractor.region_scanner import RegionScanner
from stillwatch.extractor.trial import view_of
from stillwatch.messages.timestamps import timestamp
from stillwatch.settings import Settings
from stillwatch.v1 import cameras_pb2 as api
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.media.live import WORKERS, LiveDecoder
from stillwatch.vision.media.video import Video
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Update

MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.5, 5.0
"""The wait between attempts to connect doubles from the first to the second."""

STEADY_SECONDS = 10.0
"""A connection that has lasted this long resets the backoff."""

LAST_FACES_SECONDS = 600.0
"""How long a camera that has stopped here waits for its remaining faces to be matched."""

COST_REPORTS, MIN_COST_SECONDS = 40, 20.0
"""A camera's CPU cost is averaged over 40 heartbeats, and is first reported after 20 s."""

log = logging.getLogger(__name__)


class CameraContext:
    """What an extractor's cameras share."""

    def __init__(self, bus: Bus, settings: Settings, detector: Detector) -> None:
        self.bus, self.settings, self.detector = bus, settings, detector
        self.sampling = Sampling()
        """The sampling rule of the active generation's recognizer."""
        self.queries, self.budget = QueryWatcher(bus), MemoryBudget()
        # The threads are shared, because each needs its own copy of the detector's working memory.
        self.scanning = ThreadPoolExecutor(WORKERS, "scanning")


class LiveCamera:
    def __init__(self, context: CameraContext, camera: api.Camera, last_frame: float) -> None:
        """`last_frame` is when any extractor last had a frame of it, in seconds since 1970."""
        self.camera = camera
        self._context = context
        gap = context.settings.visit_gap_seconds
        self._backlog = Backlog(context.bus, camera, gap, context.queries, context.budget)
        self._origin = time.monotonic()
        self._status = api.CameraStatus(state=api.CAMERA_STATE_CONNECTING)
        """Its frame counts do not include the current connection."""
        self._last_frame = last_frame
        self._live: LiveDecoder | None = None
        self.stopped = False
        self._cpu_seconds = 0.0
        self._costs: deque[tuple[float, float]] = deque(maxlen=COST_REPORTS)
        self._watching = asyncio.create_task(self._watch_for_ever())

    async def run(self) -> None:
        """Returns once the camera has been stopped and its last faces have been matched."""
        matching = asyncio.create_task(self._backlog.run())
        try:
            await asyncio.wait([self._watching, matching], return_when=asyncio.FIRST_COMPLETED)
            if matching.done():
                matching.result()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._backlog.emptied(), LAST_FACES_SECONDS)
        finally:
            self.stop()
            self._watching.cancel()
            matching.cancel()

    def stop(self) -> None:
        self.stopped = True
        if self._live:
            self._live.feed.stop()
        else:
            self._watching.cancel()

    def report(self) -> api.CameraStatus:
        status, live = self._backlog.status(), self._live
        # If the connection has a problem too, that one is shown.
        status.MergeFrom(self._status)
        if live:
            self._add_counts(live, status)
            status.frame_rate, status.idle = live.feed.frame_rate, live.idle
            status.lag_seconds = max(live.feed.lags.copy(), default=0)
        now, spent = time.monotonic(), self._cpu_seconds + (live.cpu_seconds if live else 0)
        self._costs.append((now, spent))
        if (span := now - self._costs[0][0]) >= MIN_COST_SECONDS:
            status.cost = (spent - self._costs[0][1]) / span
        return status

    def _add_counts(self, live: LiveDecoder, status: api.CameraStatus) -> None:
        status.frames += live.feed.received
        status.dropped_frames += live.dropped
        if live.feed.received:
            self._last_frame = time.time() - (time.monotonic() - live.feed.last_arrived)
            status.last_frame_time.CopyFrom(timestamp(self._last_frame))

    async def _watch_for_ever(self) -> None:
        backoff = MIN_BACKOFF_SECONDS
        while True:
            began, problem = time.monotonic(), "an internal error occurred; the log has it"
            try:
                async with open_footage(self.camera.address) as footage:
                    problem = await self._watch(footage)
            except StillwatchError as error:
                problem = str(error)
            except Exception:
                log.exception("a camera failed", extra={"camera": self.camera.camera_id})
            if self.stopped:
                return
            if problem != self._status.problem:
                facts = {"camera": self.camera.camera_id, "cause": problem}
                log.warning("a camera cannot be read", extra=facts)
            self._status.state, self._status.problem = api.CAMERA_STATE_FAILING, problem
            self._status.reconnects += 1
            if time.monotonic() - began > STEADY_SECONDS:
                backoff = MIN_BACKOFF_SECONDS
            # The wait is jittered, so that a recorder's cameras do not all come back at once.
            await asyncio.sleep(backoff * random.uniform(0.5, 1))
            backoff = min(2 * backoff, MAX_BACKOFF_SECONDS)

    async def _watch(self, footage: Footage) -> str:
        """Screen one connection, and say why it ended."""
        assert isinstance(footage.video, Video)
        backlog, status = self._backlog, self._status
        live = self._live = footage.video.go_live(view_of(self.camera))
        offset, scanner = footage.video.started - self._origin, self._new_scanner()
        try:
            while frame := await footage.next_frame():
                if status.state != api.CAMERA_STATE_WATCHING:
                    status.state, status.problem = api.CAMERA_STATE_WATCHING, ""
                    backlog.clock.note_reconnection(self._last_frame)
                    log.info("watching a camera", extra={"camera": self.camera.camera_id})
                backlog.clock.started = time.time() - (time.monotonic() - self._origin)
                if backlog.matcher.sampling != self._context.sampling:
                    await self._scan(scanner.finish)
                    scanner = self._new_scanner()
                if backlog.overloaded:
                    status.dropped_frames += 1
                    continue
                for track, state in backlog.matcher.states.items():
                    scanner.set_matched(track, state.matched)
                await self._scan(
                    partial(scanner.scan, replace(frame, seconds=frame.seconds + offset))
                )
                status.width, status.height = scanner.width, scanner.height
                if scanner.visible:
                    status.last_face_time.GetCurrentTime()
            await self._scan(scanner.finish)
        finally:
            live.feed.stop()
            self._add_counts(live, status)
            self._cpu_seconds += live.cpu_seconds
            self._live = None
        return live.feed.failure or "the stream ended"

    def _new_scanner(self) -> RegionScanner:
        context = self._context
        self._backlog.matcher.sampling = context.sampling
        smallest = self.camera.smallest_face or context.settings.smallest_face
        return RegionScanner(context.detector, context.sampling, smallest, view_of(self.camera))

    async def _scan(self, work: Callable[[], list[Update]]) -> None:
        def timed() -> tuple[list[Update], float]:
            start = time.thread_time()
            return work(), time.thread_time() - start

        loop = asyncio.get_running_loop()
        updates, seconds = await loop.run_in_executor(self._context.scanning, timed)
        self._cpu_seconds += seconds
        self._backlog.add(updates)
