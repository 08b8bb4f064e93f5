import time

import pytest

from stillwatch.errors import InvalidInputError, NotFoundError, NotReadyError
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.records_pb2 import ReadChangesRequest
from stillwatch.v1.registry_pb2 import ReadStatusRequest
from tests.support.registry import open_registry

DAY = 86_400
LEFT = [api.PERSON_STATE_EXPIRED, api.PERSON_STATE_UNLISTED]


async def unlist(registry, person_id, watchlist=""):
    request = api.UnlistPersonRequest(person_id=person_id, watchlist=watchlist)
    return await registry.UnlistPerson(request)


async def reinstate(registry, person_id, **terms):
    request = api.ReinstatePersonRequest(person_id=person_id, **terms)
    return (await registry.ReinstatePerson(request)).person


async def searched(registry):
    """Whom a shard is given, and how many the status counts."""
    page = await registry.ReadChanges(ReadChangesRequest(generation=1, shards=1))
    return sorted(page.person_ids), (await registry.ReadStatus(ReadStatusRequest())).status.people


async def test_someone_taken_off_their_last_list_keeps_all_and_can_be_put_back(registry):
    await registry.enroll("ada", "bob", watchlists=["a", "b"])
    alert = await registry.visit("ada", 100)
    assert (await unlist(registry, "ada", "a")).person.state == api.PERSON_STATE_WATCHED
    left = (await unlist(registry, "ada", "B")).person
    assert (left.state, left.watchlists, left.face_count) == (api.PERSON_STATE_UNLISTED, ["b"], 1)
    assert left.leave_time.seconds == pytest.approx(time.time(), abs=60)
    assert left.erase_time.seconds - left.leave_time.seconds == 7 * DAY
    assert (await unlist(registry, "ada", "b")).person == left
    assert (await registry.ids(), await registry.ids(states=LEFT)) == (["bob"], ["ada"])
    assert await searched(registry) == (["bob"], 1)
    assert not (await registry.visit("ada", 9000)).alert_id
    assert await registry.alerts() == [alert]
    with pytest.raises(NotReadyError, match="put them back first"):
        await registry.UpdatePerson(api.UpdatePersonRequest(person_id="ada", name="Ada"))

    back = await reinstate(registry, "ada", watchlists=["a"])
    assert (back.state, back.watchlists) == (api.PERSON_STATE_WATCHED, ["a"])
    assert not back.HasField("leave_time")
    assert await searched(registry) == (["ada", "bob"], 2)


async def test_expiry_is_read_from_the_clock_and_putting_back_needs_a_date(registry, monkeypatch):
    now = int(time.time())
    await registry.enroll("ada")
    alert = await registry.visit("ada", 100)
    expiry = {"seconds": now + DAY}
    await registry.UpdatePerson(api.UpdatePersonRequest(person_id="ada", expire_time=expiry))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now + 400 * DAY)
        person = (await registry.GetPerson(api.GetPersonRequest(person_id="ada"))).person
        assert (person.state, person.leave_time) == (api.PERSON_STATE_EXPIRED, person.expire_time)
        with pytest.raises(InvalidInputError, match="give a new one"):
            await reinstate(registry, "ada")
        await registry.enroll("ada")
    assert (await registry.ids(), await registry.alerts()) == (["ada"], [alert])
    monkeypatch.setattr(time, "time", lambda: now + 2 * DAY)
    assert (await reinstate(registry, "ada", never_expires=True)).state == api.PERSON_STATE_WATCHED


async def test_erasure_on_request_does_not_wait(registry):
    await registry.enroll("ada")
    await registry.visit("ada", 100)
    await unlist(registry, "ada")
    assert (await registry.RemovePerson(api.RemovePersonRequest(person_id="ada"))).erased
    assert not await registry.alerts()
    with pytest.raises(NotFoundError):
        await reinstate(registry, "ada")


async def test_with_no_waiting_period_leaving_erases(settings):
    given = type(settings)(
        home=settings.home, database_url=settings.database_url, erase_after_days=0
    )
    async with open_registry(given) as registry:
        await registry.enroll("ada")
        assert (await unlist(registry, "ada")).erased
        assert not await registry.ids(states=LEFT)
