"""On PostgreSQL, alerts and bookkeeping do not wait for each other."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager, closing

import pytest
import sqlalchemy as sql

from stillwatch.registry.cluster.leases import shared_clock
from stillwatch.registry.storage.database import Database
from stillwatch.registry.storage.locks import Lock
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.leases_pb2 import RenewLeasesRequest
from stillwatch.v1.replicas_pb2 import AnnounceReplicasRequest
from tests.support.receivers import Webhook, add, flush, raise_alerts, until

pytestmark = [
    pytest.mark.system,
    pytest.mark.parametrize("settings", ["postgresql"], indirect=True),
]


@pytest.fixture
def database(registry):
    return registry.TestReceiver.__self__.database


@asynccontextmanager
async def holding(database, *locks):
    """Occupies each lock, and its writer thread."""
    held, done = [], threading.Event()

    def hold(db):
        held.append(db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0"))
        done.wait()

    writes = asyncio.gather(*(database.write(hold, lock) for lock in locks))
    try:
        await until(lambda: len(held) == len(locks))
        yield
    finally:
        done.set()
        await writes


async def test_bookkeeping_goes_on_while_the_site_is_locked(registry, database):
    with closing(Webhook().start()) as hook:
        await add(registry, "hook", hook.address)
        await raise_alerts(registry, "ada")
        lease = await registry.begin()
        async with holding(database, Lock.SITE):
            await registry.RenewLeases(RenewLeasesRequest(extractor="a"))
            await registry.AnnounceShard(api.AnnounceShardRequest(shards=1, replica="a"))
            await registry.AnnounceReplicas(AnnounceReplicasRequest(name="a", replicas=[{}]))
            await registry.LeaseGeneration(api.LeaseGenerationRequest(lease=lease))
            await registry.WriteArray(api.WriteArrayRequest(lease=lease, name="basis"))
            await registry.CountPassersBy(api.CountPassersByRequest(count=1))
            assert (await flush(registry, "hook")).backlog == 0


async def test_an_alert_commits_while_every_other_lock_is_held(registry, database):
    await registry.enroll("ada")
    async with holding(database, *set(Lock) - {Lock.SITE}):
        assert (await registry.visit("ada", 100)).alert_id


async def test_a_heartbeat_waits_for_a_restore(registry):
    with closing(Database.of(registry.settings)) as other, other.engines.writes.begin() as db:
        other.engines.lock(db, lengthy=True)
        renewal = asyncio.ensure_future(registry.RenewLeases(RenewLeasesRequest(extractor="a")))
        assert not (await asyncio.wait([renewal], timeout=0.5))[0]
    await renewal


async def test_a_deadlock_is_retried(registry, database):
    both, attempts = threading.Barrier(2), []

    def update(*tables):
        def work(db):
            attempts.append(db.execute(sql.text(f"SELECT * FROM {tables[0]} FOR UPDATE")))
            if len(attempts) <= 2:
                both.wait(10)
            db.execute(sql.text(f"SELECT * FROM {tables[1]} FOR UPDATE"))

        return work

    await asyncio.gather(
        database.write(update("site", "generations")),
        database.write(update("generations", "site"), Lock.COUNTS),
    )
    assert len(attempts) == 3


async def test_leases_ignore_a_replicas_own_clock(registry, database, monkeypatch):
    now = time.time()
    await registry.begin("first")
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    assert await database.read(shared_clock) == pytest.approx(now, abs=60)
    claim = api.LeaseGenerationRequest(lease={"holder": "second"})
    assert not (await registry.LeaseGeneration(claim)).HasField("generation")
