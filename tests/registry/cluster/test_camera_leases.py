import time

import pytest

from stillwatch.registry.cluster import leases
from stillwatch.registry.cluster.camera_leases import HANDOVER_SECONDS
from stillwatch.v1 import cameras_pb2 as api
from stillwatch.v1.leases_pb2 import RenewLeasesRequest

WATCHING = api.CameraStatus(state=api.CAMERA_STATE_WATCHING, frame_rate=30)


class Extractors:
    """They run what they are told to, on a clock that the test moves."""

    def __init__(self, registry):
        self.registry, self.running, self.now = registry, {}, time.time()

    async def renew(self, name, leaving=False):
        running = dict.fromkeys(self.running.get(name, ()), WATCHING)
        request = RenewLeasesRequest(extractor=name, running=running, leaving=leaving)
        reply = await self.registry.RenewLeases(request)
        self.running[name] = {camera.camera_id: camera for camera in reply.cameras}
        return set(self.running[name])

    async def live(self, names, seconds):
        for _ in range(int(seconds) + 1):
            self.now += 1
            for name in names:
                await self.renew(name)

    async def statuses(self):
        listed = await self.registry.ListCameras(api.ListCamerasRequest())
        return {camera.camera_id: camera.status for camera in listed.cameras}


@pytest.fixture
async def site(registry, monkeypatch):
    """Four cameras, shared by the extractors a and b, and one with no address."""
    extractors = Extractors(registry)
    monkeypatch.setattr(leases, "shared_clock", lambda db: extractors.now)
    cameras = [api.Camera(camera_id=str(n), address=f"rtsp://u:p@door/{n}") for n in range(4)]
    request = api.ApplyCamerasRequest(cameras=[*cameras, api.Camera(camera_id="unplugged")])
    await registry.ApplyCameras(request)
    await extractors.live("ab", HANDOVER_SECONDS + 1)
    return extractors


async def test_each_camera_with_an_address_has_one_extractor_whose_report_shows(site):
    a, b = site.running.values()
    assert (len(a), sorted([*a, *b])) == (2, list("0123"))
    assert all(camera.address == f"rtsp://u:p@door/{name}" for name, camera in a.items())
    statuses = await site.statuses()
    assert statuses.pop("unplugged").state == api.CAMERA_STATE_SETTINGS_ONLY
    assert {name for name, status in statuses.items() if status.extractor == "a"} == set(a)
    assert {status.frame_rate for status in statuses.values()} == {30}


async def test_a_silent_extractor_loses_its_cameras_when_its_lease_ends(site):
    await site.live("a", leases.SECONDS["extractor"] - 2)
    assert len(site.running["a"]) == 2
    await site.live("a", 1)
    assert len(site.running["a"]) == 4


async def test_a_moving_camera_runs_in_both_places_for_a_while(site):
    own = set(site.running["b"])
    assert await site.renew("b", leaving=True) == own
    assert own < await site.renew("a")
    await site.live("a", HANDOVER_SECONDS)
    assert not await site.renew("b", leaving=True)


async def test_the_last_extractor_leaves_at_once_and_the_next_need_not_wait(site):
    await site.renew("b", leaving=True)
    assert not await site.renew("a", leaving=True)
    assert (await site.statuses())["0"].state == api.CAMERA_STATE_WAITING
    assert len(await site.renew("c")) == 4


async def test_nothing_moves_after_an_outage_of_the_registry(site):
    before = {name: set(cameras) for name, cameras in site.running.items()}
    site.now += 60
    assert (await site.statuses())["0"].state == api.CAMERA_STATE_WAITING
    await site.live("b", 2)
    assert set(site.running["b"]) == before["b"]
    await site.live("ab", 10)
    assert {name: set(cameras) for name, cameras in site.running.items()} == before


async def test_a_camera_stops_when_it_is_removed_or_loses_its_address(site, registry):
    await registry.RemoveCamera(api.RemoveCameraRequest(camera_id="0"))
    await registry.PutCamera(api.PutCameraRequest(camera=api.Camera(camera_id="1", address="")))
    assert await site.renew("a") | await site.renew("b") == {"2", "3"}
