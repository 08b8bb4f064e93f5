import pytest

from stillwatch.bus.callers import caller
from stillwatch.errors import NotFoundError
from stillwatch.registry.cluster import leases
from stillwatch.v1 import cameras_pb2
from stillwatch.v1.access_pb2 import Caller
from stillwatch.v1.registry_pb2 import ReadStatusRequest
from stillwatch.v1.replicas_pb2 import AnnounceReplicasRequest


async def status(registry):
    return (await registry.ReadStatus(ReadStatusRequest())).status


async def test_a_replica_is_listed_until_it_leaves_or_falls_silent(registry, replica, monkeypatch):
    async def announce(name, *services):
        running = [{"service": service} for service in services]
        await registry.AnnounceReplicas(AnnounceReplicasRequest(name=name, replicas=running))

    async def heard():
        return [(r.service, r.name, r.heard_time.seconds) for r in (await status(replica)).services]

    now = 100
    monkeypatch.setattr(leases, "shared_clock", lambda db: now)
    await announce("a", "fusion", "encoder")
    await announce("b", "fusion")
    now = 110
    await announce("b", "fusion")
    assert await heard() == [("encoder", "a", 100), ("fusion", "a", 100), ("fusion", "b", 110)]
    now = 120
    assert await heard() == [("fusion", "b", 110)]
    await announce("b")
    assert await heard() == []


async def test_a_limited_key_learns_nothing_of_other_lists(registry):
    await registry.enroll("ada", watchlists=["own"])
    await registry.enroll("bo", "cy", watchlists=["secret"])
    searched = {"everyone": [], "both": ["own", "secret"], "secret door": ["secret"]}
    for name, lists in searched.items():
        camera = cameras_pb2.Camera(camera_id=name, watchlists=lists, false_alarm_rate=0.01)
        await registry.PutCamera(cameras_pb2.PutCameraRequest(camera=camera))
    assert (await status(registry)).people == 3

    caller.set(Caller(watchlists=["own"]))
    site = await status(registry)
    assert (site.people, sorted(site.rates.cameras)) == (1, ["both", "everyone"])
    found = await registry.ListCameras(cameras_pb2.ListCamerasRequest())
    assert {c.camera_id: c.watchlists for c in found.cameras} == {"both": ["own"], "everyone": []}
    both = await registry.GetCamera(cameras_pb2.GetCameraRequest(camera_id="both"))
    assert "secret" not in f"{site}{found}{both}"
    with pytest.raises(NotFoundError):
        await registry.GetCamera(cameras_pb2.GetCameraRequest(camera_id="secret door"))
