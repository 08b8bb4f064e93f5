import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from stillwatch.extractor.backlog import Backlog
from stillwatch.extractor.buffer import RESERVED_FACES, MemoryBudget
from stillwatch.extractor.overload import MAX_DELAY_SECONDS
from stillwatch.extractor.queries import QueryWatcher
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.vision.tracks.sampling import Sample
from stillwatch.vision.tracks.scanning import Update
from stillwatch.vision.tracks.tracking import Track

GAP = 10


def backlog_of(site, budget=None):
    camera = Camera(camera_id="door", address="rtsp://door")
    return Backlog(site.bus, camera, GAP, QueryWatcher(site.bus), budget or MemoryBudget())


@asynccontextmanager
async def emptied_after(site, backlog):
    async with site.running(backlog.run()):
        yield
        await asyncio.wait_for(backlog.emptied(), 60)


@pytest.fixture
def sighting(orl_faces):
    def update(person, seconds, ended=True):
        face = orl_faces[person][2]
        return Update(Track(1, face.box, seconds, seconds), Sample(face, 1, 0, seconds), ended)

    return update


@pytest.mark.parametrize("down", [("fusion",), ("classifier",), ("cameraquery", "query", "visit")])
async def test_visits_during_an_outage_each_raise_their_alert_after_it(site, sighting, down):
    backlog = backlog_of(site)
    async with emptied_after(site, backlog):
        site.down = down
        for person, seconds in [("s05", 0), ("s12", 2), ("s05", 3), ("s06", 4), ("s05", 30)]:
            backlog.add([sighting(person, seconds)])
        cause = "registry" if "query" in down else down[0]
        await site.until(lambda: cause in backlog.status().problem)
        assert "unavailable" in backlog.status().problem
        assert (site.alerted(), backlog.status().waiting_faces) == ([], 5)
        site.down = ()
    assert site.alerted() == ["s05", "s06", "s05"]
    status = backlog.status()
    assert (status.waiting_faces, status.lost_faces, status.problem) == (0, 0, "")
    assert next(site.client.alerts()).seen_time.seconds == int(backlog.clock.started + 30)
    assert site.client.status().rates.unmatched_tracks_last_day == 1


async def test_matching_goes_on_without_the_registry_and_catches_up_after_it(site, sighting, orl):
    backlog = backlog_of(site)
    async with emptied_after(site, backlog):
        backlog.add([sighting("s12", 0)])
        await backlog.emptied()
        # Without "peer", the open stream of queries breaks at its next message.
        site.down = ("cameraquery", "query", "peer")
        await site.until(lambda: "cameraquery" in site.refused)
        site.down = ("cameraquery", "query")
        site.client.enroll("s12", orl["s12"][0])
        backlog.add([sighting("s16", 20), sighting("s05", 20)])
        await asyncio.wait_for(backlog.emptied(), 30)
        assert site.alerted() == ["s05"]
        site.down = ()
        async with asyncio.timeout(30):
            while "s12" not in site.alerted():
                backlog.add([sighting("s12", 40)])
                await backlog.emptied()


async def test_a_long_outage_takes_bounded_memory_and_counts_what_it_loses(site, sighting):
    size = sighting("s05", 0).sample.face.crop.nbytes
    budget = MemoryBudget(free_bytes=(RESERVED_FACES + 5) * size)
    backlog = backlog_of(site, budget)
    for seconds in range(1000):
        backlog.add([sighting("s05", seconds)])
    status = backlog.status()
    assert (status.waiting_faces, status.lost_faces) == (RESERVED_FACES + 5, 995 - RESERVED_FACES)
    assert not backlog.overloaded
    async with site.running(backlog.run()):
        await backlog.emptied()
        assert site.alerted() == ["s05"]
        assert budget.free_bytes == (RESERVED_FACES + 5) * size


async def test_a_slow_fusion_is_overload_but_a_burst_is_not(site, sighting):
    backlog = backlog_of(site)
    async with site.running(backlog.run()):
        backlog.add([sighting("s12", 0)])
        await backlog.emptied()
        site.delay = 0.2
        for seconds in range(100):
            backlog.add([sighting("s12", seconds)])
        assert not backlog.overloaded
        await site.until(lambda: backlog.overloaded)


async def test_working_off_an_outages_faces_is_not_overload(site, sighting):
    backlog = backlog_of(site)
    for seconds in range(100):
        backlog.add([sighting("s12", seconds)])
    await asyncio.sleep(MAX_DELAY_SECONDS + 0.1)
    site.delay = 0.05
    async with site.running(backlog.run()):
        await site.until(lambda: backlog.status().tracks)
        assert backlog.status().waiting_faces > 50
        assert not backlog.overloaded


async def test_someone_who_lingers_through_broken_tracks_raises_one_alert(site, sighting):
    backlog = backlog_of(site)
    async with emptied_after(site, backlog):
        for start in (0, 65, 130):
            first = sighting("s05", start, ended=False)
            backlog.add([first])
            for seconds in range(start, start + 60):
                first.track.last_seen = seconds
                backlog.add([])
                await backlog.emptied()
            backlog.add([Update(first.track, None, ended=True)])
    assert site.alerted() == ["s05"]


async def test_the_time_that_a_camera_was_blind_does_not_end_a_visit(site, sighting):
    before, after = backlog_of(site), backlog_of(site)
    before.clock.started -= 40
    async with emptied_after(site, before):
        before.add([sighting("s06", 0)])
        before.add([sighting("s05", 18)])
    after.clock.started = time.time()
    after.clock.note_reconnection(before.clock.started + 20)
    async with emptied_after(site, after):
        after.add([sighting("s05", 0), sighting("s06", 0)])
    assert site.alerted() == ["s06", "s05", "s06"]
