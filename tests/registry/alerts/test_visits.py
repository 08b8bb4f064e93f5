"""Calls that arrive together share a transaction, and get the answers that they would alone."""

import asyncio

from stillwatch.bus.callers import caller
from stillwatch.errors import OutdatedError
from stillwatch.v1.access_pb2 import Caller
from stillwatch.v1.people_pb2 import RenameWatchlistRequest
from stillwatch.v1.types_pb2 import Match
from tests.support.receivers import Webhook, add, listed


async def test_concurrent_visits_commit_once_and_in_order(registry):
    await registry.enroll("ada", watchlists=["staff"])
    await registry.enroll("bob")
    await add(registry, "hook", Webhook().address)
    commits = []
    registry.TestReceiver.__self__.database.on_commit = lambda: commits.append(None)
    door, again, off_the_list, yard, bob = await asyncio.gather(
        registry.visit("ada", 100),
        registry.visit("ada", 105),
        registry.visit("bob", 100, watchlists=["staff"]),
        registry.visit("ada", 100, camera="yard"),
        registry.visit("bob", 100),
    )
    assert len(commits) == 1
    assert (again, off_the_list.alert_id) == (door, "")
    assert door.sighting_id == yard.sighting_id != bob.sighting_id
    assert await registry.alerts() == [bob, yard, door]
    assert (await listed(registry))["hook"].backlog == 3
    assert await registry.visit("ada", 114) == door


async def test_a_group_sees_what_its_earlier_calls_lengthened(registry):
    await registry.enroll("ada")
    first = await registry.visit("ada", 100)
    _, same, later, much_later = await asyncio.gather(
        registry.visit("", 100, 200, alert_id=first.alert_id),
        registry.visit("ada", 205, 300),
        registry.visit("ada", 305),
        registry.visit("ada", 400),
    )
    assert first == same == later != much_later
    assert await registry.visit("ada", 314) == first


async def test_a_call_that_fails_takes_no_other_with_it(registry):
    await registry.enroll("ada", watchlists=["staff"])
    await registry.RenameWatchlist(
        RenameWatchlistRequest(watchlist_id="staff", new_watchlist_id="crew")
    )
    made, failed = await asyncio.gather(
        registry.visit("ada", 100),
        registry.visit("ada", 500, watchlists=["staff"]),
        return_exceptions=True,
    )
    assert isinstance(failed, OutdatedError)
    assert await registry.alerts() == [made]


async def test_each_caller_sees_the_close_matches_of_its_own_lists(registry):
    async def visit(camera, *lists):
        caller.set(Caller(watchlists=lists))
        alert = await registry.visit(
            "ada", 1, camera=camera, close_matches=[Match(person_id="bob")]
        )
        return [each.person_id for each in alert.close_matches]

    await registry.enroll("ada", watchlists=["staff"])
    await registry.enroll("bob")
    seen = await asyncio.gather(visit("a", "staff"), visit("b"), visit("c", "staff"))
    assert seen == [[], ["bob"], []]
