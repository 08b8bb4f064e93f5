import asyncio
import time

import pytest

from stillwatch.extractor.backlog import MAX_DELAY_SECONDS, USUAL_FACES, Backlog, Room
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.vision.tracks.sampling import Sample
from stillwatch.vision.tracks.scanning import Update
from stillwatch.vision.tracks.tracking import Track

GAP = 10


def backlog_of(site, room=None):
    terms = PrepareQueryRequest(scope={"camera": "door"}, live=True)
    return Backlog(site.bus, terms, "rtsp://door", GAP, room or Room())


@pytest.fixture
def sighting(orl_faces):
    def update(person, seconds, ended=True):
        face = orl_faces[person][2]
        return Update(Track(1, face.box, seconds, seconds), Sample(face, 1, 0, seconds), ended)

    return update


@pytest.mark.parametrize("down", [("fusion",), ("classifier",), ("query", "visit")])
async def test_visits_during_an_outage_each_raise_their_alert_after_it(site, sighting, down):
    backlog = backlog_of(site)
    async with site.running(backlog.judge_for_ever()):
        site.down = down
        for person, seconds in [("s05", 0), ("s12", 2), ("s05", 3), ("s06", 4), ("s05", 30)]:
            backlog.add([sighting(person, seconds)])
        await site.until(lambda: "unavailable" in backlog.problem)
        assert (site.alerted(), backlog.waiting_faces) == ([], 5)
        site.down = ()
        await backlog.emptied()
    assert site.alerted() == ["s05", "s06", "s05"]
    assert (backlog.waiting_faces, backlog.lost_faces, backlog.problem) == (0, 0, "")
    assert next(site.client.alerts()).seen_time.seconds == int(backlog.started + 30)
    assert site.client.status().rates.unmatched_tracks_last_day == 1


async def test_judging_goes_on_without_the_registry_on_the_last_snapshot(site, sighting):
    backlog = backlog_of(site)
    backlog.add([sighting("s12", 0)])
    await backlog.settle()
    site.down = ("query",)
    await asyncio.sleep(0.3)
    backlog.add([sighting("s12", 20), sighting("s05", 20)])
    await asyncio.wait_for(backlog.settle(), 30)
    assert site.alerted() == ["s05"]


async def test_a_long_outage_takes_bounded_memory_and_counts_what_it_loses(site, sighting):
    size = sighting("s05", 0).look.face.crop.nbytes
    room = Room(free_bytes=(USUAL_FACES + 5) * size)
    backlog = backlog_of(site, room)
    for seconds in range(1000):
        backlog.add([sighting("s05", seconds)])
    assert (backlog.waiting_faces, backlog.lost_faces) == (USUAL_FACES + 5, 995 - USUAL_FACES)
    assert not backlog.overloaded
    await backlog.settle()
    assert site.alerted() == ["s05"]
    assert room.free_bytes == (USUAL_FACES + 5) * size


async def test_a_slow_fusion_is_overload_but_a_burst_is_not(site, sighting):
    backlog = backlog_of(site)
    async with site.running(backlog.judge_for_ever()):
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
    async with site.running(backlog.judge_for_ever()):
        await site.until(lambda: backlog.ended)
        assert backlog.waiting_faces > 50
        assert not backlog.overloaded


async def test_someone_who_lingers_through_broken_tracks_raises_one_alert(site, sighting):
    backlog = backlog_of(site)
    for start in (0, 65, 130):
        first = sighting("s05", start, ended=False)
        backlog.add([first])
        for seconds in range(start, start + 60):
            first.track.last_seen = seconds
            backlog.add([])
            await backlog.settle()
        backlog.add([Update(first.track, None, ended=True)])
    await backlog.settle()
    assert site.alerted() == ["s05"]


async def test_the_time_that_a_camera_was_blind_does_not_end_a_visit(site, sighting):
    before, after = backlog_of(site), backlog_of(site)
    before.started -= 40
    before.add([sighting("s06", 0)])
    before.add([sighting("s05", 18)])
    await before.settle()
    after.started = time.time()
    after.was_blind(before.started + 20)
    after.add([sighting("s05", 0), sighting("s06", 0)])
    await after.settle()
    assert site.alerted() == ["s06", "s05", "s06"]
