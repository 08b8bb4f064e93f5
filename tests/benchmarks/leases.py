"""What 1,000 cameras on 100 extractors ask of the registry's writes, which take turns."""

import asyncio
import tempfile
import time

from stillwatch.extractor.backlog import COUNT_SECONDS
from stillwatch.extractor.leasing import HEARTBEAT_SECONDS
from stillwatch.settings import Settings
from stillwatch.v1.cameras_pb2 import ApplyCamerasRequest, Camera, CameraStatus
from stillwatch.v1.leases_pb2 import RenewLeasesRequest
from stillwatch.v1.registry_pb2 import CountPassersByRequest
from tests.benchmarks.figures import Figure
from tests.support.postgres import Postgres
from tests.support.registry import open_registry

CAMERAS, EXTRACTORS, REPEATS = 1000, 100, 200


def run():
    with tempfile.TemporaryDirectory() as home, Postgres() as postgres:
        settings = Settings(home=home, database_url=postgres.new_database())
        heartbeat, count, alert = asyncio.run(_seconds(settings))
    standing = EXTRACTORS * heartbeat / HEARTBEAT_SECONDS + CAMERAS * count / COUNT_SECONDS
    return [
        Figure("an extractor's heartbeat", 1000 * heartbeat, "ms"),
        Figure("a count of passers-by", 1000 * count, "ms"),
        Figure("an alert", 1000 * alert, "ms"),
        Figure("share of the time taken by heartbeats and counts", 100 * standing, "%"),
    ]


async def _seconds(settings):
    running = {f"extractor-{number}": {} for number in range(EXTRACTORS)}

    async def heartbeat(turn):
        name = f"extractor-{turn % EXTRACTORS}"
        leases = await registry.RenewLeases(
            RenewLeasesRequest(extractor=name, running=running[name])
        )
        running[name] = {each.camera_id: CameraStatus(cost=0.1) for each in leases.cameras}

    async def mean(work):
        start = time.perf_counter()
        for turn in range(REPEATS):
            await work(turn)
        return (time.perf_counter() - start) / REPEATS

    async with open_registry(settings) as registry:
        await registry.enroll("ada")
        await mean(heartbeat)
        cameras = (Camera(camera_id=str(n), address="rtsp://127.0.0.1") for n in range(CAMERAS))
        await registry.ApplyCameras(ApplyCamerasRequest(cameras=cameras))
        await mean(heartbeat)
        assert {len(each) for each in running.values()} == {CAMERAS // EXTRACTORS}
        return (
            await mean(heartbeat),
            await mean(lambda _: registry.CountPassersBy(CountPassersByRequest(count=1))),
            await mean(lambda turn: registry.visit("ada", 100 * turn)),
        )
