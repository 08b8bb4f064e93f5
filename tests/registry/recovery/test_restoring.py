"""A restore does not undo erasures and revocations, nor shorten the audit log."""

import time
from contextlib import closing

import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.registry.access import keys
from stillwatch.registry.recovery.backups import back_up
from stillwatch.registry.recovery.restoring import restore
from stillwatch.registry.retention.periods import read_periods
from stillwatch.registry.retention.sweeping import Retention
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from stillwatch.v1 import keys_pb2, receivers_pb2
from stillwatch.v1.access_pb2 import ROLE_ADMIN
from stillwatch.v1.admission_pb2 import AppendAuditRequest, ReadKeysRequest
from stillwatch.v1.audit_pb2 import ListAuditEntriesRequest
from stillwatch.v1.people_pb2 import RemovePersonRequest, UpdatePersonRequest
from stillwatch.v1.registry_pb2 import DeleteCalibrationFacesRequest
from stillwatch.v1.types_pb2 import Match
from tests.support.registry import open_registry
from tests.support.stores import add_faces, contents, run, stored_faces
from tools.processes import free_port


async def new_key(registry, holder):
    request = keys_pb2.CreateKeyRequest(holder=holder, role=ROLE_ADMIN)
    return (await registry.CreateKey(request)).key.key_id


async def holders(registry):
    known = await registry.ReadKeys(ReadKeysRequest())
    assert known.keys_needed
    return sorted(each.name for each in known.callers.values())


async def log(registry, method):
    request = AppendAuditRequest(entry_ids=[method])
    request.entries.add(method=method).time.GetCurrentTime()
    await registry.AppendAudit(request)


async def logged(registry):
    entries = (await registry.ListAuditEntries(ListAuditEntriesRequest())).entries
    return [each.method for each in reversed(entries)]


async def erase(registry, person_id):
    await registry.RemovePerson(RemovePersonRequest(person_id=person_id))


@pytest.fixture
async def old(registry, tmp_path, monkeypatch):
    """A backup, after which ada and the door's faces were erased and a key was revoked."""
    monkeypatch.setattr(keys, "KEY_CACHE_SECONDS", 0)
    await registry.enroll("zora", "bob")
    await registry.visit("zora", 1, close_matches=[Match(person_id="bob")])
    await registry.visit("bob", 1, close_matches=[Match(person_id="zora")])
    await add_faces(registry, [0], "door")
    await add_faces(registry, [1], "yard")
    await new_key(registry, "stays")
    left = await new_key(registry, "left")
    await log(registry, "Before")
    await run(back_up, registry.settings, tmp_path / "old")
    await erase(registry, "zora")
    await registry.DeleteCalibrationFaces(DeleteCalibrationFacesRequest(camera="door"))
    await registry.RevokeKey(keys_pb2.RevokeKeyRequest(key_id=left))
    await new_key(registry, "joined")
    await log(registry, "After")
    return tmp_path / "old"


async def check_nothing_came_back(registry, restored):
    assert (restored.people_left_out, restored.calibration_faces_left_out) == (["zora"], 1)
    assert (len(restored.keys_still_revoked), restored.keys_revoked_now) == (1, [])
    assert restored.known_until
    assert await registry.ids() == ["bob"]
    (alert,) = await registry.alerts()
    assert (alert.person_id, alert.close_matches) == ("bob", [])
    assert [each.camera for each in await stored_faces(registry)] == ["yard"]
    assert await holders(registry) == ["joined", "stays"]
    await log(registry, "Last")
    methods = [each for each in await logged(registry) if each != "Backup"]
    assert methods == ["Before", "After", "Restore", "Last"]
    assert "zora" not in str(await contents(registry.settings))


async def test_the_site_that_is_replaced_says_what_to_leave_out(registry, old):
    await check_nothing_came_back(registry, await run(restore, registry.settings, old, True))


@pytest.mark.parametrize("ledger_only", [False, True])
async def test_so_does_a_later_file(registry, old, elsewhere, tmp_path, ledger_only):
    await run(back_up, registry.settings, tmp_path / "later", ledger_only)
    assert (b"face of" in (tmp_path / "later").read_bytes()) != ledger_only
    restored = await run(restore, elsewhere, old, False, [tmp_path / "later"])
    async with open_registry(elsewhere) as moved:
        await check_nothing_came_back(moved, restored)


@pytest.mark.parametrize("keep_keys", [False, True])
async def test_with_nothing_later_no_key_stays_in_force_unasked(old, tmp_path, keep_keys):
    async with open_registry(Settings(home=tmp_path / "new")) as new:
        await new_key(new, "installer")
        await log(new, "Unrelated")
        restored = await run(restore, new.settings, old, False, [], keep_keys)
        assert restored.known_until is None
        assert len(restored.keys_revoked_now) == (0 if keep_keys else 2)
        assert await holders(new) == ["installer", *(["left", "stays"] if keep_keys else [])]


async def test_a_file_that_is_not_later_is_refused(registry, old, tmp_path):
    await run(back_up, registry.settings, tmp_path / "newer")
    await run(back_up, registry.settings, tmp_path / "ledger", True)
    fresh = Settings(home=tmp_path / "new")
    with pytest.raises(InvalidInputError, match="older than the backup"):
        await run(restore, fresh, tmp_path / "newer", False, [old])
    with pytest.raises(InvalidInputError, match="is a ledger"):
        await run(restore, fresh, tmp_path / "ledger", False)


async def test_someone_enrolled_again_is_not_erased_again(registry, old, tmp_path):
    await registry.enroll("zora")
    await run(back_up, registry.settings, tmp_path / "newer")
    assert (await run(restore, registry.settings, old, True)).people_left_out == ["zora"]
    assert not (await run(restore, registry.settings, tmp_path / "newer", True)).people_left_out
    assert await registry.ids() == ["bob", "zora"]


@pytest.fixture
def clock(monkeypatch):
    """Call it to put the clock that many days ahead of the real one."""
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() + days * 86_400)


async def test_someone_enrolled_again_under_a_slow_clock_is_restored_until_erased_again(
    registry, clock, tmp_path
):
    await registry.enroll("zora")
    await erase(registry, "zora")
    clock(-400)
    await registry.enroll("zora")
    await run(back_up, registry.settings, tmp_path / "old")
    assert (await run(restore, registry.settings, tmp_path / "old", True)).people == 1
    await erase(registry, "zora")
    assert (await run(restore, registry.settings, tmp_path / "old", True)).people == 0


@pytest.mark.parametrize("days", [-400, 400])
async def test_a_wrong_clock_does_not_change_which_calibration_faces_are_left_out(
    registry, clock, tmp_path, days
):
    await add_faces(registry, [0], "door")
    await run(back_up, registry.settings, tmp_path / "before")
    clock(days)
    await registry.DeleteCalibrationFaces(DeleteCalibrationFacesRequest(camera="door"))
    clock(0)
    await add_faces(registry, [1], "door")
    await run(back_up, registry.settings, tmp_path / "after")
    for name, faces in (("before", 0), ("after", 1)):
        await run(restore, registry.settings, tmp_path / name, True)
        assert len(await stored_faces(registry)) == faces


async def test_a_restore_keeps_someone_whose_date_in_the_backup_is_long_past(
    registry, clock, tmp_path
):
    expiry = {"seconds": int(time.time() + 86_400)}
    await registry.enroll("zora")
    await registry.UpdatePerson(UpdatePersonRequest(person_id="zora", expire_time=expiry))
    await run(back_up, registry.settings, tmp_path / "old")
    await registry.UpdatePerson(UpdatePersonRequest(person_id="zora", never_expires=True))
    with closing(Database.of(registry.settings)) as database:
        for day in (10, 20, 30):
            clock(day)
            await Retention(database, Settings()).sweep()
        assert (await run(restore, registry.settings, tmp_path / "old", True)).people == 1
        await Retention(database, Settings()).sweep()
    assert len((await contents(registry.settings))["faces"]) == 1


async def test_a_period_that_was_lengthened_stays_so(registry, tmp_path):
    with closing(Database.of(registry.settings)) as database:
        await Retention(database, Settings(audit_days=10, alert_days=5)).sweep()
        await run(back_up, registry.settings, tmp_path / "old")
        await Retention(database, Settings(audit_days=700)).sweep()
        await run(restore, registry.settings, tmp_path / "old", True)
        days = await database.read(read_periods)
    assert (days["audit_days"], days["alert_days"]) == (700, 5)


async def test_receivers_stay_as_they_are_on_the_site_and_move_with_it(registry, tmp_path):
    async def events(settings):
        rows = (await contents(settings))["outbox"]
        return [(row.receiver_id, row.event_type) for row in rows]

    for name in ("kept", "removed"):
        address = f"http://127.0.0.1:{free_port()}"
        await registry.AddReceiver(
            receivers_pb2.AddReceiverRequest(receiver_id=name, address=address)
        )
    await registry.enroll("zora", "bob")
    await registry.visit("zora", 1)
    await run(back_up, registry.settings, tmp_path / "old")
    await registry.RemoveReceiver(receivers_pb2.RemoveReceiverRequest(receiver_id="removed"))
    await erase(registry, "zora")
    assert await events(registry.settings) == [("kept", "person.erased")]
    await registry.visit("bob", 1)

    restored = await run(restore, registry.settings, tmp_path / "old", True)
    assert restored.receivers_left_out == ["removed"]
    assert await events(registry.settings) == [("kept", "person.erased")]
    await run(restore, fresh := Settings(home=tmp_path / "new"), tmp_path / "old", False)
    assert sorted(await events(fresh)) == [("kept", "alert.created"), ("removed", "alert.created")]
