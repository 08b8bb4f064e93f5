import asyncio
import os
import stat
import subprocess
from contextlib import aclosing

import pytest

from stillwatch.errors import AlreadyExistsError, InvalidInputError, OutdatedError
from stillwatch.registry.recovery import backups, restoring
from stillwatch.v1 import records_pb2
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.alerts_pb2 import WatchAlertsRequest
from stillwatch.v1.cameras_pb2 import Camera, PutCameraRequest
from stillwatch.v1.internal_pb2 import Array, CalibrationFace, Face
from stillwatch.v1.types_pb2 import Match
from tests.support.registry import open_registry
from tests.support.sites import embedded, run_command, variables
from tests.support.stores import contents, run
from tools.processes import STILLWATCH


async def add_calibration_face(registry, jpeg):
    faces = [CalibrationFace(face=Face(jpeg=jpeg))]
    await registry.WriteCalibrationFaces(api.WriteCalibrationFacesRequest(faces=faces))


@pytest.fixture
async def backup(registry, tmp_path):
    """A backup of a site with a little of everything, in the middle of a rebuild."""
    await registry.enroll("ada", "bob", "Zoë", watchlists=["staff"])
    await registry.visit("ada", 100, close_matches=[Match(person_id="bob")])
    await registry.PutCamera(
        PutCameraRequest(camera=Camera(camera_id="door", watchlists=["staff"]))
    )
    await registry.CountPassersBy(api.CountPassersByRequest(count=3))
    await add_calibration_face(registry, b"first")
    array = api.WriteArrayRequest(
        lease=await registry.begin(), name="basis", array=Array(data=b"1")
    )
    await registry.WriteArray(array)
    assert await run(backups.back_up, registry.settings, tmp_path / "backup") == 3
    return tmp_path / "backup"


async def test_a_backup_moves_a_site_between_any_two_databases(registry, backup, elsewhere):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert (await run(restoring.restore, elsewhere, backup, False)).people == 3
    assert await contents(elsewhere) == await contents(registry.settings)
    async with open_registry(elsewhere) as moved:
        before, after = await registry.snapshot(), await moved.snapshot()
        assert before.epoch != after.epoch
        assert (before.revision, before.generation) == (after.revision, after.generation)
        # The database's automatic numbers continue after the restored rows.
        await add_calibration_face(moved, b"second")
        await moved.enroll("eve")
        await moved.visit("eve", 200)
        assert len(await moved.alerts()) == 2


async def test_a_backup_shows_one_moment_while_the_site_changes(registry, tmp_path, monkeypatch):
    def read_during_writes(db, table):
        asyncio.run_coroutine_threadsafe(registry.enroll(table.name), loop).result()
        return read(db, table)

    loop, read = asyncio.get_running_loop(), backups.read_rows
    await registry.enroll("ada")
    before = await contents(registry.settings)
    with monkeypatch.context() as patch:
        patch.setattr(backups, "read_rows", read_during_writes)
        await run(backups.back_up, registry.settings, tmp_path / "backup")
    fresh = registry.settings.model_copy(update={"home": tmp_path / "new", "database_url": None})
    await run(restoring.restore, fresh, tmp_path / "backup", False)
    assert await contents(fresh) == before != await contents(registry.settings)


async def test_restoring_under_a_running_site_confuses_no_shard_and_no_watcher(registry, backup):
    await registry.enroll("later")
    for hour in range(3):
        await registry.visit("later", 3600 * hour)
    with pytest.raises(AlreadyExistsError, match="--replace"):
        await run(restoring.restore, registry.settings, backup, False)
    assert "later" in await registry.ids()

    async with aclosing(registry.WatchAlerts(WatchAlertsRequest())) as watch:
        await anext(watch)
        await run(restoring.restore, registry.settings, backup, True)
        made = await registry.visit("bob", 500)
        assert (await asyncio.wait_for(anext(watch), 20)).alert == made
    assert await registry.ids() == ["Zoë", "ada", "bob"]
    for cached in (1, 2):
        with pytest.raises(OutdatedError):
            await registry.GetGeneration(api.GetGenerationRequest(generation=cached))
    changes = records_pb2.ReadChangesRequest(
        generation=(await registry.snapshot()).generation, shards=1
    )
    assert (await registry.ReadChanges(changes)).models == [b"ada", b"bob", "Zoë".encode()]
    assert await registry.ReadArray(api.ReadArrayRequest(generation=4, name="basis"))


async def test_a_restore_that_fails_changes_nothing(registry, backup, monkeypatch):
    await registry.enroll("later")
    before, whole = await contents(registry.settings), backup.read_bytes()
    for damaged in (b"", b"not a database" * 100, whole[: len(whole) // 2]):
        backup.write_bytes(damaged)
        with pytest.raises(InvalidInputError, match="not a Stillwatch backup"):
            await run(restoring.restore, registry.settings, backup, True)

    backup.write_bytes(whole)
    monkeypatch.setattr(restoring.backups, "count_stored_people", lambda db: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await run(restoring.restore, registry.settings, backup, True)
    assert await contents(registry.settings) == before


def test_the_commands_carry_a_running_site_that_then_recognizes(tmp_path, orl):
    photos = next(iter(orl.values()))
    old, new, file = variables(tmp_path / "old"), variables(tmp_path / "new"), tmp_path / "file"
    assert "there is no site" in run_command(old, "backup", file).stderr
    with embedded(tmp_path / "old") as client:
        client.enroll("ada", photos[0])
        assert run_command(old, "backup", file, "--json").objects[0]["people"] == 1
        assert "--replace" in run_command(old, "backup", file).stderr
        own_database = run_command(old, "backup", tmp_path / "old/stillwatch.db", "--replace")
        assert "take the place of" in own_database.stderr
    pipe = f"'{STILLWATCH}' backup - | STILLWATCH_HOME='{tmp_path}/new' '{STILLWATCH}' restore -"
    subprocess.run(pipe, shell=True, env=os.environ | old, check=True)
    assert "--replace" in run_command(new, "restore", file).stderr
    assert "LISTED AGAIN" in run_command(variables(tmp_path / "blind"), "restore", file).stderr
    run_command(old, "people", "remove", "ada", "--yes")
    run_command(old, "backup", "--ledger", tmp_path / "ledger")
    told = run_command(
        variables(tmp_path / "told"), "restore", file, "--later", tmp_path / "ledger", "--json"
    )
    assert (told.objects[0]["people"], told.objects[0]["people_left_out"]) == (0, ["ada"])
    assert "erased since the backup: ada" in told.stderr
    assert run_command(old, "compact").returncode == 0
    with embedded(tmp_path / "new") as client:
        assert client.identify(photos[2])[0].match.person_id == "ada"
