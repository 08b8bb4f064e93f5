"""At least once, in order, and with nobody held up."""

import asyncio
import json
import random
import threading
import time

import pytest
import sqlalchemy as sql

from stillwatch.registry.cluster import leases
from stillwatch.registry.delivery import dispatcher, pending
from stillwatch.v1.people_pb2 import RemovePersonRequest
from tests.support.receivers import add, delivering, flush, listed, raise_alerts, until

PEOPLE = [f"p{number:02}" for number in range(20)]


@pytest.fixture
def no_polling(monkeypatch):
    """Whatever is sent after the start was then prompted by its own commit."""
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 600)


async def drained(registry, name="hook"):
    async def empty():
        return not (await listed(registry))[name].backlog

    await until(empty)


async def test_a_commit_prompts_its_own_delivery(registry, hook, no_polling):
    await add(registry, "hook", hook.address)
    async with delivering(registry):
        for count, person_id in enumerate(PEOPLE[:5], 1):
            await raise_alerts(registry, person_id)
            await until(lambda count=count: len(hook.taken) == count)


async def test_a_receiver_that_was_down_gets_everything_in_order(registry, webhooks, short_backoff):
    hook = webhooks()
    await add(registry, "hook", hook.address)
    async with delivering(registry):
        await raise_alerts(registry, *PEOPLE)

        async def failed():
            return (await listed(registry))["hook"].last_error

        await until(failed)
        down = (await listed(registry))["hook"]
        assert (down.backlog, down.HasField("last_success_time")) == (20, False)
        hook.start()
        await drained(registry)
    assert hook.people() == PEOPLE
    assert (await listed(registry))["hook"].HasField("last_success_time")


async def test_replicas_take_turns_with_a_flaky_receiver(
    registry, replica, webhooks, short_backoff
):
    luck = random.Random(7)
    hook = webhooks(lambda event: luck.choice([204, 204, 503])).start()
    await add(registry, "hook", hook.address)
    async with delivering(registry, replica):
        for person_id in PEOPLE:
            await raise_alerts(luck.choice([registry, replica]), person_id)
        await drained(registry)
    assert hook.people() == PEOPLE
    tried = [json.loads(body)["id"] for _, _, body in hook.requests]
    assert len(tried) > len(PEOPLE)
    assert list(dict.fromkeys(tried)) == [event["id"] for event in hook.taken]


async def test_a_failing_receiver_is_tried_ever_less_often(registry, webhooks):
    await add(registry, "hook", webhooks().address)
    await raise_alerts(registry, "ann")
    database, waits = registry.TestReceiver.__self__.database, []
    sender, error = pending.PendingEvents("hook"), pending.DeliveryError("down")
    for _ in range(8):
        await database.write(lambda db: db.execute(sql.text("UPDATE receivers SET busy_until = 0")))
        await database.write(lambda db: sender.record_attempt(db, sender.claim(db), error))
        assert await database.write(sender.claim) is None
        waits.append((await database.read(pending.seconds_until_due))["hook"])
    assert waits[:5] == sorted(waits[:5])
    assert waits[0] < 0.5 < 7 < waits[-1] < 10


async def test_hanging_receivers_hold_up_nobody(registry, webhooks, hook, no_polling):
    answer = threading.Event()
    hanging = webhooks(lambda event: answer.wait(30) and 503).start()
    for number in range(8):
        await add(registry, f"hanging {number}", hanging.address)
    await add(registry, "hook", hook.address)
    async with delivering(registry):
        await raise_alerts(registry, PEOPLE[0])
        await until(lambda: len(hanging.requests) == 8)
        await raise_alerts(registry, *PEOPLE[1:])
        await drained(registry)
        # All that was done while their first attempts were still open.
        assert not any(each.last_error for each in (await listed(registry)).values())
    answer.set()
    assert (hook.people(), len(hanging.requests)) == (PEOPLE, 8)


@pytest.mark.parametrize(("status", "tries"), [(422, 3), (500, 20)])
async def test_an_event_that_is_always_rejected_is_deferred_and_is_kept(
    registry, webhooks, short_backoff, status, tries
):
    hook = webhooks(lambda event: status if event["data"]["person_id"] == "bob" else 204).start()
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann", "bob", "cy")
    async with delivering(registry):
        await until(lambda: hook.people() == ["ann", "cy"])
        await asyncio.sleep(0.1)
    assert len(hook.requests) == 2 + tries
    receiver = (await listed(registry))["hook"]
    assert (receiver.backlog, receiver.rejected) == (1, 1)
    hook.answer = lambda event: 204
    assert (await flush(registry, "hook")).backlog == 0
    assert hook.people() == ["ann", "cy", "bob"]


async def test_a_deferred_event_is_tried_again_by_itself(
    registry, webhooks, short_backoff, monkeypatch
):
    monkeypatch.setattr(pending, "MIN_DEFERRAL_SECONDS", 0.05)
    answers = iter([400] * 4 + [204])
    hook = webhooks(lambda event: next(answers)).start()
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann")
    async with delivering(registry):
        await drained(registry)
    assert hook.people() == ["ann"]


async def test_the_lease_of_a_sender_that_died_runs_out(registry, replica, hook, monkeypatch):
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann")
    with monkeypatch.context() as patch:
        patch.setitem(leases.SECONDS, "receiver", 1.0)
        claimed = time.time()
        await registry.TestReceiver.__self__.database.write(pending.PendingEvents("hook").claim)
    async with delivering(replica):
        await until(hook.people)
    assert time.time() - claimed >= 1


async def test_a_server_that_stops_in_mid_flight_hands_the_event_on(registry, replica, webhooks):
    answer = threading.Event()
    hook = webhooks(lambda event: answer.wait(30) and 503).start()
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann")
    async with delivering(registry):
        await until(lambda: hook.requests)
    hook.answer = lambda event: 204
    answer.set()
    assert (await flush(replica, "hook")).backlog == 0
    assert hook.requests[0][2] == hook.requests[1][2]


async def test_an_erasure_in_mid_flight_is_not_taken_for_delivered(registry, webhooks):
    answer = threading.Event()
    hook = webhooks(lambda event: answer.wait(30) and 204).start()
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann")
    database = registry.TestReceiver.__self__.database
    async with delivering(registry):
        await until(lambda: hook.requests)
        # Stands in for a row that takes the number of one erased under way.
        await registry.RemovePerson(RemovePersonRequest(person_id="ann"))
        await database.write(lambda db: db.execute(sql.text("UPDATE outbox SET number = 1")))
        answer.set()
        await drained(registry)
    assert [event["type"] for event in hook.taken] == ["alert.created", "person.erased"]


@pytest.mark.system
@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
async def test_an_alert_that_is_erased_as_it_is_read_is_skipped(registry, hook, monkeypatch):
    def erase_first(db, row, receiver):
        if row.alert_id:
            erasure = registry.RemovePerson(RemovePersonRequest(person_id="ann"))
            asyncio.run_coroutine_threadsafe(erasure, loop).result()
        return event_of(db, row, receiver)

    loop, event_of = asyncio.get_running_loop(), pending.event_of
    monkeypatch.setattr(pending, "event_of", erase_first)
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann")
    assert (await flush(registry, "hook")).backlog == 0
    assert [event["type"] for event in hook.taken] == ["person.erased"]
