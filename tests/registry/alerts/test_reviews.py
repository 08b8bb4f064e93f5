import asyncio
import time
from contextlib import aclosing, closing, contextmanager

import pytest
import sqlalchemy as sql

from stillwatch.bus.callers import caller
from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.alerts import alerts as watching
from stillwatch.registry.alerts import negatives
from stillwatch.registry.storage.database import Database
from stillwatch.registry.tables.alerts import alerts
from stillwatch.registry.tables.people import people
from stillwatch.v1 import registry_pb2 as internal
from stillwatch.v1 import reviews_pb2 as api
from stillwatch.v1.access_pb2 import Caller
from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED as CONFIRMED
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED as REJECTED
from stillwatch.v1.alerts_pb2 import DECISION_UNSPECIFIED as UNDONE
from stillwatch.v1.alerts_pb2 import Alert, ExportAlertsRequest, GetAlertRequest, WatchAlertsRequest
from stillwatch.v1.people_pb2 import RemovePersonRequest
from stillwatch.v1.types_pb2 import Match


@pytest.fixture(autouse=True)
async def _people(registry):
    await registry.enroll("ada", name="Ada", watchlists=["staff"])
    await registry.enroll("bob", name="Bob")


@contextmanager
def called_by(name, *watchlists):
    token = caller.set(Caller(name=name, watchlists=watchlists))
    try:
        yield
    finally:
        caller.reset(token)


async def counts(registry, **terms):
    found = await registry.GetReviewCounts(api.GetReviewCountsRequest(**terms))
    return found.alerts, found.confirmed, found.rejected, found.suppressed


async def changed(registry, statement):
    """How many rows it touched."""
    with closing(Database.of(registry.settings)) as database:
        return await database.write(lambda db: db.execute(statement).rowcount)


async def held_back(registry, alert):
    await registry.CountSuppression(internal.CountSuppressionRequest(alert_id=alert.alert_id))


async def test_a_review_is_kept_with_who_made_it_until_it_is_undone(registry):
    first, second = [await registry.visit("ada", 100, camera=name) for name in ("door", "yard")]
    with called_by("Grace"):
        (reviewed,) = await registry.review(CONFIRMED, first, note=" red coat\r\n\tno hat ")
    review = reviewed.review
    assert (review.decision, review.reviewer) == (CONFIRMED, "Grace")
    assert review.note == "red coat\n\tno hat"
    assert review.time.ToMicroseconds() >= first.create_time.ToMicroseconds()
    # The other alert of the sighting was not named, so it still waits.
    assert await registry.alerts(filter={"decision": UNDONE}) == [second]
    assert await registry.alerts(filter={"decision": CONFIRMED}) == [reviewed]
    assert await registry.review(UNDONE, first) == [first]
    assert await registry.alerts() == [second, first]


async def test_a_faulty_review_changes_nothing(registry):
    alert = await registry.visit("ada", 100)
    with pytest.raises(NotFoundError, match="gone"):
        await registry.review(REJECTED, alert, Alert(alert_id="gone"))
    for decision, named, note, cause in (
        (REJECTED, [], "", "from 1 to 1,000"),
        (REJECTED, [alert] * 1001, "", "from 1 to 1,000"),
        (7, [alert], "", "not a decision"),
        (REJECTED, [alert], "x" * 2001, "longer than 2,000"),
        (REJECTED, [alert], "\x00", "control character"),
        (UNDONE, [alert], "why", "needs a decision"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            await registry.review(decision, *named, note=note)
    assert (await registry.alerts(), await registry.negatives()) == ([alert], [])


async def test_a_sighting_spans_cameras_but_never_more_than_the_window(registry):
    start = time.time() - 2000

    async def sighting(person, seconds):
        seen = timestamp(start + seconds)
        return (await registry.visit(person, 0, camera=str(seconds), seen_time=seen)).sighting_id

    first = await sighting("ada", 0)
    # The second was seen earlier, and held back by an outage.
    assert [await sighting("ada", seconds) for seconds in (200, -90)] == [first, first]
    later = await sighting("ada", 220)
    assert await sighting("ada", 500) == later
    others = await sighting("ada", 530), await sighting("ada", -110), await sighting("bob", 0)
    assert len({first, later, *others}) == 5
    cameras = [each.camera for each in await registry.alerts(filter={"sighting_id": first})]
    assert cameras == ["-90", "200", "0"]


async def test_a_track_that_begins_after_a_rejection_is_not_folded_into_it(registry):
    began = time.time() - 1
    alert = await registry.visit("ada", began)
    await registry.review(REJECTED, alert)
    assert (await registry.visit("ada", began, began + 3)).alert_id == alert.alert_id
    assert (await registry.visit("ada", time.time() + 1)).alert_id != alert.alert_id


async def test_no_alert_is_committed_for_someone_whose_time_has_run_out(registry):
    await changed(registry, sql.update(people).where(people.c.name == "Ada").values(expires=1))
    assert await registry.visit("ada", 100) == Alert()
    alert = await registry.visit("bob", 100, close_matches=[Match(person_id="ada")])
    assert (alert.person_id, alert.close_matches) == ("bob", [])


async def test_watchers_who_ask_hear_of_reviews_in_order(registry, replica, monkeypatch):
    monkeypatch.setattr(watching, "WATCH_PAGE", 2)
    old = await registry.visit("ada", 0)
    waiting = {"person_id": "ada", "decision": UNDONE}
    asking = replica.WatchAlerts(WatchAlertsRequest(filter=waiting, with_reviews=True))
    plain = replica.WatchAlerts(WatchAlertsRequest())
    async with aclosing(asking), aclosing(plain), asyncio.timeout(20):
        await anext(asking), await anext(plain)
        new = await registry.visit("ada", 100)
        (rejected,) = await registry.review(REJECTED, old)
        other = await registry.visit("bob", 100)
        await registry.review(CONFIRMED, other)
        last = await registry.visit("ada", 200)
        heard = [await anext(asking) for _ in range(3)]
        # Repeating the call sends no further event.
        await registry.review(REJECTED, old)
        await registry.review(UNDONE, old)
        heard.append(await anext(asking))
        assert [(await anext(plain)).alert.alert_id for _ in range(3)] == [
            each.alert_id for each in (new, other, last)
        ]
    expected = [(new, False), (rejected, True), (last, False), (old, True)]
    assert [(each.alert, each.reviewed) for each in heard] == expected


async def test_a_negative_comes_with_a_rejection_and_goes_with_it(registry):
    alert = await registry.visit("ada", 100)
    for taken_back in (UNDONE, CONFIRMED):
        (rejected,) = await registry.review(REJECTED, alert)
        page = await registry.ListNegatives(api.ListNegativesRequest(person_id="ada"))
        assert page.negatives == [api.Negative(alert=rejected, picture=b"seen")]
        assert await registry.negatives(person_id="bob") == []
        await registry.review(taken_back, alert)
        assert await registry.negatives() == []


async def test_a_removed_negative_leaves_the_rejection_and_stays_away(registry):
    alert = await registry.visit("ada", 100)
    rejected = await registry.review(REJECTED, alert)
    removal = api.RemoveNegativeRequest(alert_id=alert.alert_id)
    await registry.RemoveNegative(removal)
    assert await registry.alerts() == rejected
    await registry.review(REJECTED, alert, note="a second thought")
    with pytest.raises(NotFoundError, match="no negative"):
        await registry.RemoveNegative(removal)


async def test_a_negative_is_deleted_with_its_alert_and_with_its_person(registry):
    ada, bob = [await registry.visit(person, 100) for person in ("ada", "bob")]
    await registry.review(REJECTED, ada, bob)
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    assert await registry.negatives() == [bob.alert_id]
    assert await changed(registry, sql.delete(alerts)) == 1
    assert await changed(registry, sql.delete(negatives.negatives)) == 0


async def test_past_the_limit_the_longest_idle_negative_of_that_person_goes(registry, monkeypatch):
    monkeypatch.setattr(negatives, "MAX_PER_PERSON", 2)
    other = await registry.visit("bob", 0)
    useful, idle, new = [await registry.visit("ada", 100 * n) for n in range(3)]
    await registry.review(REJECTED, other, useful, idle)
    await held_back(registry, useful)
    await registry.review(REJECTED, new)
    page = await registry.ListNegatives(api.ListNegativesRequest(page_size=2))
    assert [(e.alert.alert_id, e.suppressed) for e in page.negatives] == [
        (new.alert_id, 0),
        (useful.alert_id, 1),
    ]
    assert await registry.negatives(page_token=page.next_page_token) == [other.alert_id]


async def test_counts(registry):
    made = [await registry.visit("ada", 100 * n) for n in range(3)]
    live = await registry.visit("bob", 0, seen_time=timestamp(time.time()))
    await registry.review(CONFIRMED, made[0])
    await registry.review(REJECTED, made[1], live)
    await held_back(registry, made[1])
    assert await counts(registry) == (4, 1, 2, 1)
    assert await counts(registry, since=made[1].create_time) == (3, 0, 2, 1)
    assert await counts(registry, since=timestamp(time.time() + 1)) == (0, 0, 0, 0)
    assert (await counts(registry, live_only=True))[:3] == (1, 0, 1)


async def test_a_limited_key_meets_nobody_beyond_its_lists(registry):
    own = await registry.visit("ada", 100, close_matches=[Match(person_id="bob")])
    hidden = await registry.visit("bob", 100)
    await registry.review(REJECTED, own, hidden)
    await held_back(registry, hidden)
    with called_by("Grace", "staff"):
        watch = registry.WatchAlerts(WatchAlertsRequest(cursor="0", with_reviews=True))
        async with aclosing(watch), asyncio.timeout(20):
            answers = [await anext(watch) for _ in range(3)]
        answers += [
            await registry.GetAlert(GetAlertRequest(alert_id=own.alert_id)),
            await registry.ListNegatives(api.ListNegativesRequest()),
            *await registry.alerts(),
            *[piece async for piece in registry.ExportAlerts(ExportAlertsRequest())][1:],
            *await registry.review(CONFIRMED, own),
        ]
        assert [("ada" in str(e), "bob" in str(e)) for e in answers[1:]] == [(True, False)] * 7
        assert await counts(registry) == (1, 1, 0, 0)
        for only in ({"person_id": "bob"}, {"sighting_id": hidden.sighting_id}):
            assert await registry.alerts(filter=only) == []
        for call in (
            registry.alerts(filter={"watchlist": "default"}),
            registry.GetAlert(GetAlertRequest(alert_id=hidden.alert_id)),
            registry.review(UNDONE, hidden),
            registry.negatives(person_id="bob"),
            registry.RemoveNegative(api.RemoveNegativeRequest(alert_id=hidden.alert_id)),
        ):
            with pytest.raises(NotFoundError):
                await call
    assert await registry.negatives() == [hidden.alert_id]
