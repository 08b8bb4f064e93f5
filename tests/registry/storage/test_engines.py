"""The database's files: who can read them, what stays in them, and when they cannot grow."""

import random
import re
import resource
import sqlite3
import stat
from contextlib import closing, contextmanager

import pytest

from stillwatch.errors import NotReadyError, UnavailableError
from stillwatch.registry.storage import engines
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from stillwatch.v1.people_pb2 import RemovePersonRequest
from tests.support.registry import open_registry


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.iterdir())


async def test_a_copied_home_is_made_private_journal_and_all(tmp_path):
    async with open_registry(Settings(home=tmp_path)):
        files = list(tmp_path.iterdir())
        assert len(files) == 3
        for path in (tmp_path, *files):
            path.chmod(0o755)
        async with open_registry(Settings(home=tmp_path)):
            assert not any(mode(path) & 0o077 for path in (tmp_path, *files))


async def test_a_folder_that_is_meant_to_be_shared_stays_so(tmp_path):
    tmp_path.chmod(0o1777)
    async with open_registry(Settings(home=tmp_path)):
        assert mode(tmp_path) == 0o1777
        assert {mode(path) for path in tmp_path.iterdir()} == {0o600}


def test_scrubbing_ends_the_copies_that_secure_delete_misses(tmp_path):
    def traces():
        return gone & set(map(int, re.findall(rb"name(\d+)\.", on_disk(tmp_path))))

    site, rng, kept, gone = engines.open_engines(tmp_path, None), random.Random(1), [], set()
    with site.writes.begin() as db:
        db.exec_driver_sql("CREATE TABLE names (key BIGINT PRIMARY KEY, name TEXT)")
        for start in range(0, 18_000, 300):
            kept += (new := range(start, start + 300))
            rows = [(key, f"name{key}." + "x" * rng.randrange(400)) for key in new]
            db.exec_driver_sql("INSERT INTO names VALUES (?, ?)", rows)
            rng.shuffle(kept)
            gone.update(deleted := [kept.pop() for _ in range(220)])
            db.exec_driver_sql("DELETE FROM names WHERE key = ?", [(key,) for key in deleted])
    assert site.scrub(rewrite_bytes=0)
    assert 0 < len(traces()) < len(gone) / 1000
    assert site.scrub()
    assert not traces()
    site.dispose()


async def test_an_erasure_during_a_long_read_succeeds_and_is_scrubbed_later(tmp_path, caplog):
    async with open_registry(Settings(home=tmp_path)) as registry:
        await registry.enroll("ada", name="Ada Lovelace")
        with closing(sqlite3.connect(tmp_path / "stillwatch.db")) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM people").fetchall()
            assert (await registry.RemovePerson(RemovePersonRequest(person_id="ada"))).erased
            assert "still reading" in caplog.text
        with closing(Database.of(registry.settings)) as database:
            assert database.engines.scrub(rewrite_bytes=0)
        assert b"Lovelace" not in on_disk(tmp_path)


@contextmanager
def no_file_past(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_a_write_with_no_room_fails_clearly_and_damages_nothing(tmp_path):
    async with open_registry(Settings(home=tmp_path)) as registry:
        await registry.enroll("ada")
        with no_file_past((tmp_path / "stillwatch.db-wal").stat().st_size + 5000):
            for call in (
                lambda: registry.enroll("bob", "ada", name="changed"),
                lambda: registry.RemovePerson(RemovePersonRequest(person_id="ada")),
            ):
                with pytest.raises(UnavailableError, match=r"disk is full.*nothing was changed"):
                    await call()
            assert await registry.ids() == ["ada"]
            assert not await registry.ids(search="changed")
        await registry.enroll("bob")
        await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
        assert await registry.ids() == ["bob"]
    with closing(sqlite3.connect(tmp_path / "stillwatch.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.system
async def test_a_postgresql_on_the_network_has_to_ask_for_credentials(
    postgres, monkeypatch, tmp_path
):
    """The tests' server trusts everyone, and is taken here for another machine's."""
    monkeypatch.setattr(engines, "is_loopback", lambda address: False)
    url = postgres.new_database().replace("@", ":unasked@")
    with (
        closing(Database(tmp_path, url)) as database,
        pytest.raises(NotReadyError, match="no password"),
    ):
        await database.migrate()
