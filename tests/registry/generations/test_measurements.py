from types import SimpleNamespace

import pytest

from stillwatch.registry.cameras import measurements
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.cameras_pb2 import Camera, PutCameraRequest, RemoveCameraRequest
from tests.matching.test_measurement import UNDERSTATED, simulated_tracks


@pytest.fixture(autouse=True)
async def _cameras(registry):
    for name in ("door", "yard"):
        await registry.PutCamera(PutCameraRequest(camera=Camera(camera_id=name)))


async def count(registry, tracks, camera="door", generation=1):
    scores = [each._asdict() for each in tracks]
    request = api.CountPassersByRequest(camera=camera, generation=generation, scores=scores)
    await registry.CountPassersBy(request)


async def measured(registry):
    return (await registry.ReadStatus(api.ReadStatusRequest())).status.rates.measured


async def test_each_camera_is_corrected_by_its_own_passers_by(registry):
    for seed in range(2):
        await count(registry, simulated_tracks(seed, 1000, **UNDERSTATED))
    await count(registry, simulated_tracks(0, 500), "yard")
    door, yard = [(await measured(registry))[name] for name in ("door", "yard")]
    assert (door.set, door.tracks, door.measured_is_bound) == (0.003, 2000, False)
    assert door.measured == pytest.approx(0.003)
    assert door.nominal < 1e-6
    assert door.uncorrected > 0.5
    assert (yard.measured, yard.measured_is_bound) == (pytest.approx(3 / 500), True)
    assert yard.nominal > 0.002
    for camera, tracks in [("door", 2000), ("yard", 500), ("", 0)]:
        terms = api.PrepareQueryRequest(scope={"camera": camera}, live=True)
        assert round((await registry.PrepareQuery(terms)).query.correction.tracks) == tracks


async def test_scores_of_another_generation_or_of_no_camera_are_dropped(registry):
    await count(registry, simulated_tracks(0, 10))
    await count(registry, simulated_tracks(0, 10), generation=2)
    await count(registry, simulated_tracks(0, 10), camera="unknown")
    rates = await measured(registry)
    assert {name: each.tracks for name, each in rates.items()} == {"door": 10, "yard": 0}
    assert not rates["door"].HasField("measured")
    await registry.RemoveCamera(RemoveCameraRequest(camera_id="door"))
    await registry.PutCamera(PutCameraRequest(camera=Camera(camera_id="door")))
    assert (await measured(registry))["door"].tracks == 0


async def test_tracks_fade_over_weeks_but_not_by_one_jump_of_the_clock(registry, monkeypatch):
    monkeypatch.setattr(measurements, "time", SimpleNamespace(time=lambda: day * measurements.DAY))
    day = 20_000
    await count(registry, simulated_tracks(0, 1000))
    for day in (20_400, 20_000):  # noqa: B007
        await count(registry, simulated_tracks(0, 1))
    assert (await measured(registry))["door"].tracks == 908
    for day in range(20_001, 20_008):  # noqa: B007
        await count(registry, simulated_tracks(0, 1))
    assert (await measured(registry))["door"].tracks == 459
