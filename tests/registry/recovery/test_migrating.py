"""Backups, ledgers and sites from before a migration."""

import shutil
from contextlib import closing

import pytest
import sqlalchemy as sql

from stillwatch.errors import NotReadyError
from stillwatch.registry.recovery import backups, restoring
from stillwatch.registry.storage import database
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from stillwatch.v1.people_pb2 import RemovePersonRequest
from tests.support.stores import contents, run

MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{previous}"

def upgrade():
    rebuild = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("people", recreate=rebuild) as people:
        people.add_column(sa.Column("extra", sa.Text()))
    op.execute("{statement}")
"""


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Call it to become a later release, whose migration rebuilds the table of people."""

    def install(statement="UPDATE people SET name = name || '!'"):
        folder = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
        text = MIGRATION.format(previous=database.SCHEMA, statement=statement)
        (folder / "versions/9000_later.py").write_text(text)
        monkeypatch.setattr(database, "MIGRATIONS", folder)
        for module in (database, backups):
            monkeypatch.setattr(module, "SCHEMA", "9000")

    return install


@pytest.fixture
async def site(registry):
    await registry.enroll("ada", "bob", name="Name")
    await registry.visit("ada", 100)
    return registry


async def query(settings, statement):
    with closing(Database.of(settings)) as opened:
        return await opened.read(lambda db: db.scalars(sql.text(statement)).all())


async def test_an_older_backup_and_ledger_are_migrated(site, elsewhere, upgrade, tmp_path):
    backup, ledger = tmp_path / "backup", tmp_path / "ledger"
    await run(backups.back_up, site.settings, backup)
    await site.RemovePerson(RemovePersonRequest(person_id="bob"))
    await run(backups.back_up, site.settings, ledger, True)
    written = backup.read_bytes(), ledger.read_bytes()
    upgrade()
    for target, later in ((elsewhere, [ledger]), (site.settings, [])):
        restored = await run(restoring.restore, target, backup, True, later)
        assert (restored.people, restored.people_left_out) == (1, ["bob"])
        assert await query(target, "SELECT name FROM people") == ["Name!"]
        assert await query(target, "SELECT count(*) FROM alert_pictures") == [1]
    assert (backup.read_bytes(), ledger.read_bytes()) == written


async def test_a_site_is_backed_up_in_its_own_schema(site, upgrade, tmp_path):
    schema = database.SCHEMA
    upgrade()
    assert await run(backups.back_up, site.settings, tmp_path / "stillwatch.db") == 2
    for each in (site.settings, Settings(home=tmp_path)):
        assert await query(each, "SELECT version_num FROM alembic_version") == [schema]


async def test_rebuilding_a_table_deletes_nothing_and_later_deletes_cascade(site, upgrade):
    before = await contents(site.settings)
    upgrade("SELECT 1")
    with closing(Database.of(site.settings)) as opened:
        await opened.migrate()
        assert await contents(site.settings) == before
        await opened.write(lambda db: db.execute(sql.text("DELETE FROM people")))
    assert await query(site.settings, "SELECT count(*) FROM faces") == [0]


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
async def test_a_migration_that_orphans_rows_is_undone(site, upgrade):
    before = await contents(site.settings)
    upgrade("DELETE FROM people")
    with pytest.raises(NotReadyError, match="was undone"):
        await run(database.migrate, site.settings)
    assert await contents(site.settings) == before


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
async def test_a_newer_backup_is_refused(site, upgrade, tmp_path, monkeypatch):
    upgrade()
    await run(database.migrate, site.settings)
    await run(backups.back_up, site.settings, tmp_path / "backup")
    monkeypatch.undo()
    with pytest.raises(NotReadyError, match=r"newer release .* wrote .*backup"):
        await run(restoring.restore, Settings(home=tmp_path / "new"), tmp_path / "backup", False)
