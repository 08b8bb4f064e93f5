import asyncio
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from pathlib import Path

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from stillwatch.errors import InvalidInputError, NotReadyError, UnavailableError
from stillwatch.registry import tables
from stillwatch.registry.storage import database
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from tests.support.postgres import Postgres
from tests.support.registry import open_registry
from tests.support.sites import run_command
from tools.processes import free_port


def environment(settings):
    url = settings.database_url.get_secret_value() if settings.database_url else ""
    return {"STILLWATCH_HOME": str(settings.home), "STILLWATCH_DATABASE_URL": url}


async def test_the_migrations_make_the_schema_that_the_code_expects(settings):
    def differences(db):
        return compare_metadata(MigrationContext.configure(db), tables.metadata)

    scripts = ScriptDirectory(Path(database.__file__).parents[1] / "migrations")
    assert scripts.get_current_head() == database.SCHEMA
    with closing(Database.of(settings)) as opened:
        await opened.migrate()
        assert await opened.read(differences) == []
        assert await opened.read(database.schema_of) == database.SCHEMA


def test_several_processes_can_migrate_at_once(settings):
    with ThreadPoolExecutor() as threads:
        runs = [
            threads.submit(run_command, environment(settings), "migrate", "--json") for _ in "ab"
        ]
    assert [run.result().stderr for run in runs] == ["", ""]
    again = run_command(environment(settings), "migrate", "--json")
    assert again.objects == [{"schema": database.SCHEMA, "changed": False}]


async def test_replicas_that_start_together_create_one_site(settings):
    with closing(Database.of(settings)) as opened:
        await opened.migrate()
    async with AsyncExitStack() as stack:
        starts = (stack.enter_async_context(open_registry(settings)) for _ in range(3))
        replicas = await asyncio.gather(*starts)
        assert len({(await each.snapshot()).epoch for each in replicas}) == 1


async def test_a_newer_schema_is_left_alone(registry):
    with closing(Database.of(registry.settings)) as opened:
        newer = sql.text("UPDATE alembic_version SET version_num = '9999'")
        await opened.write(lambda db: db.execute(newer))
        with pytest.raises(NotReadyError, match="newer release"):
            await opened.migrate()


async def test_only_the_owner_can_read_an_embedded_site(tmp_path):
    async with open_registry(Settings(home=tmp_path / "new folder?")) as registry:
        await registry.enroll("ada")
        paths = [registry.settings.home, *registry.settings.home.iterdir()]
        assert len(paths) > 1
        assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths)


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://me:hunter2@127.0.0.1/x", "postgresql://me:a@hunter2@127.0.0.1/x"]
)
def test_a_bad_address_is_refused_without_its_password(tmp_path, url):
    with pytest.raises(InvalidInputError, match="STILLWATCH_DATABASE_URL") as refusal:
        Database(tmp_path, url)
    assert "hunter2" not in str(refusal.value)


def test_a_database_that_is_down_is_named_without_its_password(tmp_path):
    url = f"postgres://me:hunter2@127.0.0.1:{free_port()}/site"
    done = run_command({"STILLWATCH_DATABASE_URL": url}, "migrate", "--wait", "0.2")
    assert done.returncode == 1
    assert "the database failed" in done.stderr
    assert "hunter2" not in done.stderr


@pytest.fixture
def own_postgres():
    """After a crash, the shared server would first sync every other test's database."""
    with Postgres() as server:
        yield server


@pytest.mark.system
async def test_a_registry_outlives_a_crash_of_postgresql_and_loses_nothing(own_postgres, tmp_path):
    postgres = own_postgres
    settings = Settings(home=tmp_path / "unused", database_url=postgres.new_database())
    async with open_registry(settings) as registry:
        await registry.enroll("ada")
        postgres.stop()
        try:
            for call in (registry.service.prepare, lambda: registry.visit("ada", 0), registry.ids):
                with pytest.raises(UnavailableError, match="database"):
                    await call()
            assert not registry.service.is_ready()
        finally:
            postgres.start()
        await registry.service.prepare()
        assert registry.service.is_ready()
        await registry.enroll("bob")
        assert await registry.ids() == ["ada", "bob"]
    assert not settings.home.exists()


@pytest.mark.system
async def test_a_replica_that_freezes_in_a_write_does_not_stop_the_others(postgres, tmp_path):
    settings = Settings(home=tmp_path, database_url=postgres.new_database())
    async with open_registry(settings) as registry:
        with closing(Database.of(settings)) as frozen:
            db = frozen.engines.writes.connect()
            frozen.engines.lock(db)
            start = time.monotonic()
            await registry.enroll("ada")
            assert time.monotonic() - start > 1, "the write did not wait for the lock"
            db.invalidate()


@pytest.mark.system
async def test_a_database_that_hangs_is_reported_as_unavailable(postgres, tmp_path):
    with closing(Database(tmp_path, postgres.new_database())) as opened:
        opened.engines.timeout_seconds = 0.1
        with pytest.raises(UnavailableError, match="did not answer"):
            await opened.read(lambda db: db.execute(sql.text("SELECT pg_sleep(1)")))
