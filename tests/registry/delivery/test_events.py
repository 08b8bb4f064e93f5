"""Who is sent what."""

import base64

from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED
from stillwatch.v1.people_pb2 import RemovePersonRequest, UpdatePersonRequest
from stillwatch.v1.reviews_pb2 import ReviewAlertsRequest
from tests.support.receivers import add, flush, listed, raise_alerts
from tests.support.registry import open_registry


def summary(hook):
    return [(event["type"], event["data"]["person_id"]) for event in hook.taken]


async def erase(registry, person_id):
    await registry.RemovePerson(RemovePersonRequest(person_id=person_id))


async def test_each_event_tells_of_its_own_moment_in_order(registry, hook):
    await add(registry, "hook", hook.address)
    (alert,) = await raise_alerts(registry, "ann", name="Ånn <b>")
    await registry.visit("ann", 101)
    review = ReviewAlertsRequest(alert_ids=[alert.alert_id], decision=DECISION_CONFIRMED, note="hm")
    await registry.ReviewAlerts(review)
    await registry.ReviewAlerts(ReviewAlertsRequest(alert_ids=[alert.alert_id]))
    assert (await flush(registry, "hook")).backlog == 0
    kinds = ["alert.created", "alert.reviewed", "alert.reviewed"]
    assert summary(hook) == [(kind, "ann") for kind in kinds]
    assert len({event["id"] for event in hook.taken}) == 3
    sent = [event["data"]["alert"] for event in hook.taken]
    assert {(each["alert_id"], each["name"]) for each in sent} == {(alert.alert_id, "Ånn <b>")}
    assert [each.get("review", {}).get("note") for each in sent] == [None, "hm", None]


async def test_a_picture_goes_only_to_a_receiver_that_asks(registry, webhooks):
    plain, pictured = webhooks().start(), webhooks().start()
    await add(registry, "plain", plain.address)
    await add(registry, "pictured", pictured.address, include_pictures=True)
    await raise_alerts(registry, "ann")
    await flush(registry, "plain"), await flush(registry, "pictured")
    assert base64.b64decode(pictured.taken[0]["data"].pop("picture")) == b"seen"
    assert plain.taken == pictured.taken


async def test_a_receiver_hears_only_of_its_lists_and_types(registry, webhooks):
    staff, erasures = webhooks().start(), webhooks().start()
    await registry.enroll("ann", "cy", watchlists=["staff"])
    await registry.enroll("bob", watchlists=["barred"])
    await add(registry, "staff", staff.address, watchlists=["staff"])
    await add(registry, "erasures", erasures.address, event_types=["person.erased"])
    await registry.visit("ann", 1, close_matches=[{"person_id": "bob"}, {"person_id": "cy"}])
    await registry.visit("bob", 1)
    await flush(registry, "staff")
    assert b"bob" not in staff.requests[0][2]
    assert staff.taken[0]["data"]["alert"]["close_matches"][0]["person_id"] == "cy"
    # It has been told of ann, so it hears of her erasure, though she has left its list.
    await registry.UpdatePerson(UpdatePersonRequest(person_id="ann", watchlists=["barred"]))
    for person_id in ("ann", "bob", "cy"):
        await erase(registry, person_id)
    await flush(registry, "staff"), await flush(registry, "erasures")
    erased = "person.erased"
    assert summary(staff) == [("alert.created", "ann"), (erased, "ann"), (erased, "cy")]
    assert summary(erasures) == [(erased, "ann"), (erased, "bob"), (erased, "cy")]


async def test_erasure_takes_a_person_out_of_every_undelivered_event(registry, hook):
    await add(registry, "hook", hook.address)
    await raise_alerts(registry, "ann", name="Ann Example")
    await registry.enroll("bob")
    await registry.visit("bob", 1, close_matches=[{"person_id": "ann"}])
    await erase(registry, "ann")
    await flush(registry, "hook")
    assert summary(hook) == [("alert.created", "bob"), ("person.erased", "ann")]
    assert hook.taken[0]["data"]["alert"]["close_matches"] == []
    assert hook.taken[1]["data"] == {"person_id": "ann"}


async def test_an_undelivered_erasure_does_not_stay_for_ever(registry, webhooks):
    await add(registry, "dead", webhooks().address)
    await registry.enroll("ann")
    await erase(registry, "ann")
    async with open_registry(registry.settings) as soon:
        assert (await listed(soon))["dead"].backlog == 1
    async with open_registry(registry.settings.model_copy(update={"alert_days": 1e-9})) as later:
        assert (await listed(later))["dead"].backlog == 0
