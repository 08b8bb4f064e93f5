import asyncio
import time
from contextlib import closing

import pytest
import sqlalchemy as sql

from stillwatch.errors import NotFoundError
from stillwatch.registry import tables
from stillwatch.registry.retention import sweeping as retention
from stillwatch.registry.retention.sweeping import DAY, Retention
from stillwatch.registry.storage.database import Database
from stillwatch.settings import Settings
from stillwatch.v1.admission_pb2 import AppendAuditRequest
from stillwatch.v1.audit_pb2 import ListAuditEntriesRequest
from stillwatch.v1.people_pb2 import GetPersonRequest, UpdatePersonRequest
from tests.support.stores import add_faces, stored_faces


@pytest.fixture
def database(registry):
    with closing(Database.of(registry.settings)) as opened:
        yield opened


@pytest.fixture
def jump(monkeypatch):
    """Puts the clock that many days ahead of the real one, at one jump."""
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() + days * DAY)


@pytest.fixture
def wait(jump, database):
    """Lets the days pass up to that one, as under a server that reads its clock all the while."""

    async def until(days):
        jump(days)
        runs = tables.retention.clock_runs
        newest = runs.c.number == sql.select(sql.func.max(runs.c.number)).scalar_subquery()
        extend = sql.update(runs).where(newest).values(last_reading=time.time())
        await database.write(lambda db: db.execute(extend))

    return until


async def sweep(database, **settings):
    await Retention(database, Settings(**settings)).sweep()


async def logged(registry):
    entries = (await registry.ListAuditEntries(ListAuditEntriesRequest())).entries
    return [(each.method, each.person_id or each.details) for each in reversed(entries)]


async def count(database, table):
    return await database.read(
        lambda db: db.scalar(sql.select(sql.func.count()).select_from(table))
    )


async def expire_tomorrow(registry, *ids):
    for person_id in ids:
        expiry = {"seconds": int(time.time() + DAY)}
        await registry.UpdatePerson(UpdatePersonRequest(person_id=person_id, expire_time=expiry))


@pytest.mark.parametrize("days", [0, 7])
async def test_an_expired_person_is_erased_after_the_period(registry, database, wait, days):
    await registry.enroll("ada", "bob")
    await registry.visit("ada", 1)
    await expire_tomorrow(registry, "ada")
    await wait(1 + days - 0.1)
    await sweep(database, erase_after_days=days)
    assert await count(database, tables.alerts.alert_pictures) == 1
    await wait(1 + days)
    assert not (await registry.visit("ada", 1000)).alert_id
    await sweep(database)
    with pytest.raises(NotFoundError):
        await registry.GetPerson(GetPersonRequest(person_id="ada"))
    assert await count(database, tables.people.faces) == 1
    assert await count(database, tables.alerts.alert_pictures) == 0
    assert (await logged(registry))[-1] == ("ExpirePerson", "ada")


async def test_each_kind_goes_after_its_own_period(registry, database, wait):
    async def left():
        await sweep(database)
        return len(await stored_faces(registry)), await count(
            database, tables.alerts.alert_pictures
        )

    await registry.enroll("ada")
    await registry.visit("ada", 1)
    await add_faces(registry, [0, 1])
    for days, expected in ((6.9, (2, 1)), (7.1, (0, 1)), (29.9, (0, 1)), (30.1, (0, 0))):
        await wait(days)
        assert await left() == expected
    alerts = ("Expire", "alerts=1 alert_days=30")
    assert await logged(registry) == [("Expire", "calibration_faces=2 calibration_days=7"), alerts]
    await wait(365 + 8)
    await sweep(database)
    assert await logged(registry) == [alerts, ("ExpireAudit", "audit_days=365")]
    assert await registry.ids() == ["ada"]


async def test_a_period_changes_only_when_its_variable_is_set(
    registry, database, wait, monkeypatch
):
    await registry.enroll("ada")
    await registry.visit("ada", 1)
    with monkeypatch.context() as server:
        server.setenv("STILLWATCH_ALERT_DAYS", "90")
        await sweep(database)
        await sweep(database)
    await wait(60)
    await sweep(database)
    await sweep(database, audit_days=400)
    assert len(await registry.alerts()) == 1
    await sweep(database, alert_days=30)
    assert not await registry.alerts()
    changes = [details for method, details in await logged(registry) if method == "SetRetention"]
    assert changes == ["alert_days=90 was=30", "audit_days=400 was=365", "alert_days=30 was=90"]


async def test_a_backlog_goes_in_small_writes_and_nothing_due_takes_none(
    registry, database, wait, monkeypatch
):
    async def counted(work):
        before = await count(database, tables.alerts.alerts)
        result = await write(work)
        sizes.append(before - await count(database, tables.alerts.alerts))
        return result

    ids = [f"p{number}" for number in range(5)]
    await registry.enroll("ada", *ids)
    await expire_tomorrow(registry, *ids)
    for hour in range(7):
        await registry.visit("ada", 3600 * hour)
    write, sizes = database.write, []
    monkeypatch.setattr(database, "write", counted)
    monkeypatch.setattr(retention, "ROWS_PER_BATCH", 3)
    monkeypatch.setattr(retention, "PEOPLE_PER_BATCH", 2)
    await sweep(database)
    assert not sizes
    await wait(31)
    sizes.clear()
    await sweep(database)
    assert sizes == [0, 3, 0, 3, 0, 1]
    assert await count(database, tables.people.people) == 1


async def test_an_entry_from_a_gateway_with_a_slow_clock_is_kept_for_the_period(
    registry, database, wait
):
    async def log(method, seconds):
        request = AppendAuditRequest(entry_ids=[method])
        request.entries.add(method=method, details=method, time={"seconds": int(seconds)})
        await registry.AppendAudit(request)

    await log("Before", time.time())
    await log("Slow", time.time() - 400 * DAY)
    await sweep(database)
    assert ("Slow", "Slow") in await logged(registry)
    await wait(366)
    await sweep(database)
    assert await logged(registry) == [("ExpireAudit", "audit_days=365")]


async def test_someone_who_left_under_a_slow_clock_is_kept_for_the_period(
    registry, database, jump, wait
):
    jump(-400)
    await sweep(database)
    await registry.enroll("ada", "bob")
    await expire_tomorrow(registry, "ada")
    people = tables.people.people
    unlist = sql.update(people).where(people.c.person_id == "bob").values(unlisted=time.time())
    await database.write(lambda db: db.execute(unlist))
    jump(1)
    await sweep(database)
    for day, expected in ((7.9, 2), (8.1, 0)):
        await wait(day)
        await sweep(database)
        assert await count(database, people) == expected


async def test_a_server_keeps_sweeping(registry, database, wait, monkeypatch):
    monkeypatch.setattr(retention, "SWEEP_SECONDS", 0.01)
    await registry.enroll("ada")
    await registry.visit("ada", 1)
    duty = asyncio.create_task(Retention(database, Settings()).sweep_for_ever())
    await asyncio.sleep(0.05)
    await wait(31)
    for _ in range(2000):
        if not await count(database, tables.alerts.alerts):
            break
        await asyncio.sleep(0.01)
    duty.cancel()
    assert not await count(database, tables.alerts.alert_pictures)
