"""The rewrite that an erasure leaves owing."""

import asyncio
from contextlib import closing

import pytest

from stillwatch.registry.storage import engines, scrubbing
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from stillwatch.v1.people_pb2 import RemovePersonRequest
from tests.support.registry import open_registry


@pytest.fixture
def rewrites(monkeypatch):
    """Grows by one with each."""
    seen, clear = [], engines._clear_mark
    monkeypatch.setattr(engines, "_clear_mark", lambda *given: seen.append(clear(*given)))
    return seen


@pytest.fixture
def large_file(monkeypatch):
    monkeypatch.setattr(engines.Sqlite.scrub, "__defaults__", (0,))


def is_owing(home):
    with closing(Database(home)) as database:
        return database.engines.rewrite_requested()


async def test_a_run_of_removals_is_clean_with_the_last_for_one_rewrite(tmp_path, rewrites):
    async with open_registry(Settings(home=tmp_path)) as registry:
        await registry.enroll("a", "b", "c", name="Lovelace")
        for each in "abc":
            await registry.RemovePerson(RemovePersonRequest(person_id=each, more_follow=each < "c"))
            assert is_owing(tmp_path) == (each < "c")
        assert not any(b"Lovelace" in path.read_bytes() for path in tmp_path.iterdir())
    assert len(rewrites) == 1


async def test_a_large_file_is_rewritten_once_as_the_registry_closes(
    tmp_path, rewrites, large_file
):
    async with open_registry(Settings(home=tmp_path)) as registry:
        await registry.enroll("a", "b")
        for each in "ab":
            await registry.RemovePerson(RemovePersonRequest(person_id=each))
        assert is_owing(tmp_path)
        assert not rewrites
    assert len(rewrites) == 1
    assert not is_owing(tmp_path)


async def test_a_server_pays_what_is_owing_and_then_rests(tmp_path, rewrites, monkeypatch):
    monkeypatch.setattr(scrubbing, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(scrubbing, "PAUSE", 10**6)
    with closing(Database(tmp_path)) as killed:
        await killed.write(engines.request_rewrite)
    with closing(Database(tmp_path)) as database:
        duty = asyncio.create_task(scrubbing.scrub_forever(database.engines))
        async with asyncio.timeout(20):
            while not rewrites:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        assert not is_owing(tmp_path)
        await database.write(engines.request_rewrite)
        await asyncio.sleep(0.2)
        duty.cancel()
    assert len(rewrites) == 1


async def test_an_erasure_just_after_the_rewrite_stays_owing(tmp_path, monkeypatch):
    def after_erasure(*given, clear=engines._clear_mark):
        with database.engines.writes.begin() as db:
            engines.request_rewrite(db)
        clear(*given)

    monkeypatch.setattr(engines, "_clear_mark", after_erasure)
    with closing(Database(tmp_path)) as database:
        await database.write(engines.request_rewrite)
        assert await scrubbing.rewrite_if_requested(database.engines)
    assert is_owing(tmp_path)


@pytest.mark.system
async def test_no_file_is_too_large_to_be_rewritten(tmp_path):
    def grow(db):
        db.exec_driver_sql("CREATE TABLE filler AS SELECT zeroblob(520 * 1024 * 1024)")

    async with open_registry(Settings(home=tmp_path)) as registry:
        await registry.enroll("a")
        with closing(Database(tmp_path)) as database:
            await database.write(grow)
            await database.write(lambda db: db.exec_driver_sql("DROP TABLE filler"))
        await registry.RemovePerson(RemovePersonRequest(person_id="a"))
        assert (tmp_path / "stillwatch.db").stat().st_size > 2**29
    assert (tmp_path / "stillwatch.db").stat().st_size < 2**20
    assert not is_owing(tmp_path)
