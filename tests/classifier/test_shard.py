import asyncio
import time
from contextlib import closing

import numpy as np
import pytest

from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.classifier.shard import Shard
from stillwatch.errors import OutdatedError, UnavailableError
from stillwatch.messages.wire import pack_model
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.registry.generations import generations
from stillwatch.registry.people import records
from stillwatch.registry.recovery import backups, restoring
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.people_pb2 import (
    RemovePersonRequest,
    RenameWatchlistRequest,
    UpdatePersonRequest,
)
from tests.support.registry import open_registry


def scoring(score):
    return lambda person_id: pack_model(np.array([score]))


def everyone(gallery):
    return dict(gallery.search({"probes": np.ones((1, 1), np.float32)})[0][0])


@pytest.fixture(autouse=True)
def models_are_their_own_scores(monkeypatch):
    monkeypatch.setattr(Deep, "prepare", lambda self, models: models)
    monkeypatch.setattr(Deep, "score", lambda self, models, probes, camera: models.T)


@pytest.fixture
async def registry(tmp_path):
    async with open_registry(Settings(home=tmp_path)) as opened:
        await opened.enroll("ada", "bob", "eve", model=scoring(1))
        yield opened


@pytest.fixture
def shard(registry, models):
    return Shard(registry.bus, RecognizerCache(registry.bus, models), 0, 1)


@pytest.fixture
def pages(shard, monkeypatch):
    """The pages that the shard has read. Setting `allowed` makes later ones fail."""

    class Pages(list):
        allowed = 100

    async def read_changes(request):
        if len(pages) >= pages.allowed:
            raise UnavailableError("the registry is down")
        pages.append(await original(request))
        return pages[-1]

    pages, original = Pages(), shard._registry.ReadChanges
    monkeypatch.setattr(shard._registry, "ReadChanges", read_changes)
    return pages


async def layout_of(registry):
    return (await registry.ReadLayout(api.ReadLayoutRequest())).layout


async def test_a_search_reflects_every_change_before_its_snapshot(registry, shard):
    assert await shard.read(await registry.snapshot(), everyone) == {"ada": 1, "bob": 1, "eve": 1}
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    await registry.enroll("bob", "new", model=scoring(2))
    assert await shard.read(await registry.snapshot(), everyone) == {"bob": 2, "eve": 1, "new": 2}


async def test_a_load_that_breaks_off_answers_nobody(registry, shard, pages, monkeypatch):
    monkeypatch.setattr(records, "MAX_PAGE_PEOPLE", 2)
    early = await registry.snapshot()
    # The first page now reaches the early revision, though it lacks her.
    await registry.UpdatePerson(UpdatePersonRequest(person_id="ada", name="Ada"))
    pages.allowed = 1
    for _ in range(2):
        with pytest.raises(UnavailableError):
            await shard.read(early, everyone)
    assert pages[0].revision == early.revision
    pages.allowed = 100
    assert len(await shard.read(early, everyone)) == 3


async def test_the_last_revision_is_searched_while_the_registry_hangs(registry, shard, monkeypatch):
    known = await registry.snapshot()
    await shard.read(known, len)
    await registry.enroll("new", model=scoring(1))
    monkeypatch.setattr(shard._registry, "ReadChanges", lambda request: asyncio.Future())
    stuck = asyncio.create_task(shard.follow(await layout_of(registry)))
    await asyncio.sleep(0)
    assert await asyncio.wait_for(shard.read(known, len), 10) == 3
    stuck.cancel()


async def test_people_go_at_their_expiry_with_no_word_from_the_registry(
    registry, shard, pages, monkeypatch
):
    now = int(time.time())
    for person_id, hours in (("ada", 1), ("bob", 2), ("eve", 1)):
        expiry = {"seconds": now + 3600 * hours}
        await registry.UpdatePerson(UpdatePersonRequest(person_id=person_id, expire_time=expiry))
    await shard.read(await registry.snapshot(), len)
    await registry.UpdatePerson(UpdatePersonRequest(person_id="eve", never_expires=True))
    known = await registry.snapshot()
    await shard.read(known, len)
    pages.allowed = 0
    for seconds, left in ((3599, {"ada", "bob", "eve"}), (3600, {"bob", "eve"}), (7200, {"eve"})):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: now + seconds)
        assert set(await shard.read(known, everyone)) == left


async def test_people_come_back_once_a_fast_clock_is_put_right(registry, shard, monkeypatch):
    now = int(time.time())
    expiry = {"seconds": now + 3600}
    await registry.UpdatePerson(UpdatePersonRequest(person_id="ada", expire_time=expiry))
    known = await registry.snapshot()
    for days, searched in ((400, {"bob", "eve"}), (0, {"ada", "bob", "eve"})):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        assert set(await shard.read(known, everyone)) == searched


async def test_a_search_from_before_a_list_was_renamed_has_to_be_made_again(registry, shard):
    before = await registry.snapshot()
    await registry.RenameWatchlist(
        RenameWatchlistRequest(watchlist_id="default", new_watchlist_id="barred")
    )
    probes = {"probes": np.ones((1, 1), np.float32)}
    now = await registry.snapshot()
    assert await shard.read(now, lambda gallery: gallery.search(probes, "", ["barred"])[1]) == 3
    with pytest.raises(OutdatedError, match="renamed"):
        await shard.read(before, everyone)


async def test_a_new_generation_is_loaded_while_it_is_built(registry, shard, pages, monkeypatch):
    monkeypatch.setattr(generations, "PEOPLE_PER_STEP", 2)
    lease = await registry.begin()
    await registry.WriteArray(api.WriteArrayRequest(lease=lease))
    unfitted = await registry.advance(lease, await registry.advance(lease), scoring(2))
    building = await layout_of(registry)
    await shard.follow(building)
    await shard.look_ahead(building)
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    assert not await registry.advance(lease, unfitted, scoring(2))

    pages.clear()
    assert await shard.read(await registry.snapshot(), everyone) == {"bob": 2, "eve": 2}
    assert [page.person_ids for page in pages] == [["eve"]]
    # A search that was prepared just before the switch is still answered, until the next heartbeat.
    assert (await shard.read(building.snapshot, everyone))["bob"] == 1
    await shard.follow(await layout_of(registry))
    with pytest.raises(OutdatedError):
        await shard.read(building.snapshot, everyone)


async def test_an_erasure_reaches_the_copy_of_a_generation_whose_build_has_stalled(
    registry, shard, monkeypatch
):
    async def held():
        await shard.look_ahead(layout := await layout_of(registry))
        return await shard._copies[layout.snapshot.epoch, lease.generation].run(everyone)

    monkeypatch.setattr(generations, "PEOPLE_PER_STEP", 2)
    lease = await registry.begin()
    await registry.WriteArray(api.WriteArrayRequest(lease=lease))
    await registry.advance(lease, await registry.advance(lease), scoring(2))
    assert await held() == {"ada": 2, "bob": 2}
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    assert await held() == {"bob": 2}


async def test_a_restore_takes_the_shard_back(registry, shard, tmp_path):
    with closing(Database.of(registry.settings)) as database:
        backups.back_up(database.engines, tmp_path / "backup")
        await registry.enroll("later", model=scoring(1))
        assert await shard.read(await registry.snapshot(), len) == 4
        restoring.restore(database.engines, tmp_path / "backup", replace=True)
    assert await shard.read(await registry.snapshot(), len) == 3


async def test_a_shard_follows_names_and_forgets_an_erased_one(registry, shard):
    async def names():
        known = await shard.read(await registry.snapshot(), lambda gallery: gallery.names)
        return set(known.values()) - {""}

    assert await names() == set()
    await registry.UpdatePerson(UpdatePersonRequest(person_id="ada", name="Ada"))
    assert await names() == {"Ada"}
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    assert await names() == set()
