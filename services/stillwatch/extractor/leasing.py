"""Running the cameras that the registry leases to this extractor.

A camera stops only when the registry says so, never because a lease could not be renewed: two
extractors on one camera waste work but raise one alert, and none would miss people.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.bus.tasks import Tasks, repeat
from stillwatch.errors import StillwatchError
from stillwatch.extractor import metrics
from stillwatch.extractor.camera import CameraContext, LiveCamera
from stillwatch.settings import Settings
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.leases_pb2 import RenewLeasesRequest
from stillwatch.v1.leases_pb2_grpc import LeaseServiceStub
from stillwatch.vision.detectors.detector import Detector

HEARTBEAT_SECONDS = 1.5
RENEWAL_SECONDS = 4.0

LEAVING_SECONDS, LAST_FACES_SECONDS = 6.0, 3.0
"""On stopping, the waits for other extractors to take the cameras and for the last matches."""

log = logging.getLogger(__name__)


class Leasing:
    def __init__(
        self, bus: Bus, settings: Settings, detector: Detector, recognizers: RecognizerCache
    ) -> None:
        self._registry = LeaseServiceStub(bus.channel())
        self._name = bus.name
        self._context = CameraContext(bus, settings, detector)
        self._recognizers = recognizers
        self._generation = 0
        self._cameras: dict[str, LiveCamera] = {}
        self._running, self._following = Tasks(), Tasks()

    async def run(self) -> None:
        try:
            await repeat(self._renew, HEARTBEAT_SECONDS)
        finally:
            await self._leave()

    async def _renew(self, leaving: bool = False) -> None:
        running = {name: camera.report() for name, camera in self._cameras.items()}
        metrics.CAMERAS.statuses = running
        request = RenewLeasesRequest(extractor=self._name, running=running, leaving=leaving)
        leases = await self._registry.RenewLeases(request, timeout=RENEWAL_SECONDS)
        self._generation = leases.snapshot.generation
        if leases.cameras and not self._following:
            # This is a separate task, because a heartbeat must not wait for a recognizer to load.
            self._following.start(self._follow_generation())
        last_frames = {
            each.camera_id: each.status.last_frame_time.ToMicroseconds() / 1e6
            for each in leases.cameras
        }
        wanted = {camera.camera_id: _stream_settings(camera) for camera in leases.cameras}
        for name, running_camera in list(self._cameras.items()):
            if running_camera.camera != wanted.get(name) or running_camera.stopped:
                self._cameras.pop(name).stop()
        for name, camera in wanted.items():
            if name not in self._cameras:
                self._cameras[name] = LiveCamera(self._context, camera, last_frames[name])
                self._running.start(self._cameras[name].run())

    async def _follow_generation(self) -> None:
        # Matching fails with the same error, and reports it in the cameras' status.
        with suppress(StillwatchError):
            recognizer = await self._recognizers.get(self._generation)
            self._context.sampling = replace(recognizer.sampling, live=True)

    async def _leave(self) -> None:
        with suppress(StillwatchError, TimeoutError):
            async with asyncio.timeout(LEAVING_SECONDS):
                await self._renew(leaving=True)
                while self._cameras:
                    await asyncio.sleep(HEARTBEAT_SECONDS / 3)
                    await self._renew(leaving=True)
        for camera in self._cameras.values():
            camera.stop()
        await self._running.wait(LAST_FACES_SECONDS)
        if self._running:
            log.warning("stopping with faces still queued", extra={"cameras": len(self._running)})
        await self._running.cancel()
        await self._following.cancel()
        self._context.scanning.shutdown(wait=False)
        metrics.CAMERAS.statuses = {}


def _stream_settings(camera: Camera) -> Camera:
    """Only the settings whose change needs a new connection. The rate comes with the query."""
    camera.ClearField("status")
    camera.ClearField("false_alarm_rate")
    return camera
