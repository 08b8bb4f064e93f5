import asyncio
from contextlib import aclosing

import pytest

from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.alerts import alerts
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.v1.people_pb2 import RemovePersonRequest
from stillwatch.v1.types_pb2 import Box, Match


@pytest.fixture(autouse=True)
async def _people(registry):
    await registry.enroll("ada", name="Ada", watchlists=["staff"])
    await registry.enroll("bob", name="Bob")


async def heard(watch, count):
    async with asyncio.timeout(20):
        return [await anext(watch) for _ in range(count)]


async def test_an_alert_keeps_all_that_was_decided(registry):
    close = [Match(person_id="bob", score=0.5), Match(person_id="erased", score=0.5)]
    facts = {"score": 0.75, "stranger_rate": 1e-300, "frame": 7, "box": Box(x=-3, width=40)}
    facts["seen_time"] = timestamp(1_800_000_000.25)
    made = await registry.visit("ada", 100, close_matches=close, **facts)
    found = await registry.GetAlert(api.GetAlertRequest(alert_id=made.alert_id))
    assert (found.alert, found.picture, made.name) == (made, b"seen", "Ada")
    assert {name: getattr(made, name) for name in facts} == facts
    bob = Match(person_id="bob", name="Bob", score=0.5, likeness="LIKENESS_STRONG")
    assert made.close_matches == [bob]


async def test_one_visit_is_one_alert_however_long_it_lasts(registry):
    first = await registry.visit("ada", 100)
    # The track goes on, and reports only that it is still there; then it breaks.
    await registry.visit("", 100, 200, alert_id=first.alert_id)
    assert (await registry.visit("ada", 209, 212)).alert_id == first.alert_id
    assert (await registry.visit("ada", 100)).alert_id == first.alert_id
    others = [
        await registry.visit("ada", 223),
        await registry.visit("ada", 100, camera="yard"),
        await registry.visit("bob", 100),
    ]
    assert await registry.alerts() == [*reversed(others), first]


async def test_a_visit_that_was_held_back_is_not_folded_into_a_later_one(registry):
    later, earlier = await registry.visit("ada", 200), await registry.visit("ada", 100)
    assert later.alert_id != earlier.alert_id
    assert (await registry.visit("ada", 101)).alert_id == earlier.alert_id
    assert (await registry.visit("ada", 195)).alert_id == later.alert_id


async def test_replicas_that_hear_of_one_visit_at_once_commit_one_alert(registry, replica):
    made = await asyncio.gather(*(each.visit("ada", 100) for each in [registry, replica] * 5))
    assert made == 10 * await registry.alerts()


async def test_whoever_is_off_the_lists_by_now_raises_nothing(registry):
    assert await registry.visit("bob", 100, watchlists=["staff"]) == api.Alert()
    assert await registry.visit("erased", 100) == api.Alert()
    assert await registry.alerts() == []


async def test_erasing_a_person_erases_their_alerts_and_their_place_in_others(registry):
    own = await registry.visit("ada", 100)
    await registry.visit("bob", 100, close_matches=[Match(person_id="ada")])
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    (left,) = await registry.alerts()
    assert (left.person_id, left.close_matches) == ("bob", [])
    with pytest.raises(NotFoundError):
        await registry.GetAlert(api.GetAlertRequest(alert_id=own.alert_id))


async def test_filters_and_pages(registry):
    sightings = [("ada", "door"), ("bob", "door"), ("ada", "yard"), ("bob", "yard")]
    a, b, c, d = [await registry.visit(who, 100, camera=where) for who, where in sightings]
    assert await registry.alerts(filter={"person_id": "bob"}) == [d, b]
    assert await registry.alerts(filter={"camera": "door"}) == [b, a]
    assert await registry.alerts(filter={"watchlist": "staff"}) == [c, a]
    assert await registry.alerts(filter={"since": b.create_time, "until": d.create_time}) == [c, b]
    page = await registry.ListAlerts(api.ListAlertsRequest(page_size=3))
    await registry.visit("ada", 500)
    assert page.alerts == [d, c, b]
    assert await registry.alerts(page_token=page.next_page_token) == [a]


async def test_a_watcher_that_comes_back_with_its_cursor_misses_nothing(
    registry, replica, monkeypatch
):
    monkeypatch.setattr(alerts, "WATCH_PAGE", 2)
    await registry.visit("ada", 0)
    request = api.WatchAlertsRequest(filter={"person_id": "ada"})
    async with aclosing(registry.WatchAlerts(request)) as watch:
        (start,) = await heard(watch, 1)
        live = await replica.visit("ada", 100)
        (event,) = await heard(watch, 1)
    assert (start.HasField("alert"), event.alert) == (False, live)

    away = [await registry.visit(who, 100 * n) for n in range(2, 7) for who in ("ada", "bob")]
    request.cursor = event.cursor
    async with aclosing(replica.WatchAlerts(request)) as watch:
        assert [each.alert for each in (await heard(watch, 6))[1:]] == away[::2]
        live = await registry.visit("ada", 1000)
        assert (await heard(watch, 1))[0].alert == live


async def test_a_watcher_who_leaves_does_not_disturb_another(registry):
    leaving, staying = (registry.WatchAlerts(api.WatchAlertsRequest()) for _ in range(2))
    await asyncio.gather(anext(leaving), anext(staying))
    waits = [asyncio.create_task(heard(watch, 1)) for watch in (leaving, staying)]
    await asyncio.sleep(0.01)
    waits[0].cancel()
    made = await registry.visit("ada", 100)
    assert (await waits[1])[0].alert == made


@pytest.mark.parametrize("cursor", ["-1", "9" * 30, "5"])
async def test_a_cursor_from_nowhere_is_refused(registry, cursor):
    with pytest.raises(InvalidInputError, match="cursor"):
        await anext(registry.WatchAlerts(api.WatchAlertsRequest(cursor=cursor)))
