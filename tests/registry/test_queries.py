import asyncio
from contextlib import aclosing
from types import SimpleNamespace

import pytest
import sqlalchemy as sql

from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.registry import queries
from stillwatch.registry.camera_queries import CHECK_SECONDS
from stillwatch.registry.tables.site import site
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.cameras_pb2 import Camera, PutCameraRequest


async def rate(registry, live=False, **scope):
    prepared = await registry.PrepareQuery(api.PrepareQueryRequest(scope=scope, live=live))
    return prepared.query.scope.false_alarm_rate


async def test_the_callers_rate_comes_before_the_cameras_and_that_before_the_sites(registry):
    camera = Camera(camera_id="door", false_alarm_rate=0.01)
    await registry.PutCamera(PutCameraRequest(camera=camera))
    assert await rate(registry) == await rate(registry, camera="yard") == 0.003
    assert await rate(registry, camera="door") == 0.01
    assert await rate(registry, camera="door", false_alarm_rate=0.2) == 0.2
    with pytest.raises(InvalidInputError):
        await rate(registry, false_alarm_rate=float("nan"))


async def test_a_busy_day_tightens_live_rates_for_a_day(registry, monkeypatch):
    clock = SimpleNamespace(time=lambda: hours * queries.HOUR)
    monkeypatch.setattr(queries, "time", clock)
    camera = Camera(camera_id="door", false_alarm_rate=0.01)
    await registry.PutCamera(PutCameraRequest(camera=camera))
    for hours, count in [(500_000, 1000), (500_000.5, 9000), (500_010, 10_000)]:  # noqa: B007
        await registry.CountPassersBy(api.CountPassersByRequest(count=count))
    assert await rate(registry, live=True) == await rate(registry, True, camera="door") == 0.0005
    assert await rate(registry) == 0.003
    rates = (await registry.ReadStatus(api.ReadStatusRequest())).status.rates
    assert (rates.live, rates.unmatched_tracks_last_day) == (0.0005, 20_000)
    assert rates.cameras == {"door": 0.0005}
    hours = 500_025
    assert await rate(registry, live=True) == 0.001
    hours = 500_035
    assert await rate(registry, live=True) == 0.003


async def test_a_query_counts_each_person_once_and_refuses_unknown_names(registry):
    await registry.enroll("ada", watchlists=["a", "b"])
    await registry.enroll("bob")
    request = api.PrepareQueryRequest(scope={"watchlists": ["a", "b"]}, count_people=True)
    prepared = await registry.PrepareQuery(request)
    assert (prepared.people_listed, prepared.query.snapshot.revision) == (1, 2)
    with pytest.raises(NotFoundError, match="'c'"):
        await rate(registry, watchlists=["a", "c"])
    with pytest.raises(NotFoundError, match="eve"):
        await registry.PrepareQuery(api.PrepareQueryRequest(person_id="eve"))


async def test_a_count_under_a_wrong_clock_neither_erases_nor_adds_to_the_day(
    registry, monkeypatch
):
    monkeypatch.setattr(queries, "time", SimpleNamespace(time=lambda: hours * queries.HOUR))
    for hours in (500_000, 509_600):
        await registry.CountPassersBy(api.CountPassersByRequest(count=hours // 50))
    hours = 500_001
    assert await rate(registry, live=True) == 0.001


async def test_a_running_camera_follows_its_list_through_a_rename(registry):
    await registry.enroll("ada", watchlists=["barred"])
    camera = Camera(camera_id="door", watchlists=["barred"])
    await registry.PutCamera(PutCameraRequest(camera=camera))
    scopes = [{"camera": name, "watchlists": ["banned"]} for name in ("door", "removed")]
    request = api.WatchCameraQueriesRequest(cameras=scopes)
    async with aclosing(registry.WatchCameraQueries(request)) as stream:
        door, removed = (await anext(stream)).queries
    assert (door.scope.watchlists, removed.scope.watchlists) == (["barred"], ["banned"])
    with pytest.raises(NotFoundError, match="banned"):
        await rate(registry, camera="door", watchlists=["banned"])


async def test_every_change_to_a_cameras_query_is_sent_whichever_replica_made_it(registry, replica):
    async def put(**settings):
        await replica.PutCamera(PutCameraRequest(camera=Camera(camera_id="door", **settings)))

    def change_site(**values):
        update = sql.update(site).values(values)
        return replica.PrepareQuery.__self__.database.write(lambda db: db.execute(update))

    async def sent(**scope):
        """The next query on the stream, which has to be the one that PrepareQuery gives."""
        (query,) = (await asyncio.wait_for(anext(stream), 30)).queries
        asked = api.PrepareQueryRequest(scope={"camera": "door", **scope}, live=True)
        assert query == (await registry.PrepareQuery(asked)).query
        return query

    await put()
    request = api.WatchCameraQueriesRequest(cameras=[{"camera": "door"}])
    async with aclosing(registry.WatchCameraQueries(request)) as stream:
        assert (await sent()).snapshot.revision == 0
        await replica.enroll("ada", watchlists=["barred"])
        assert (await sent()).snapshot.revision == 1
        await put(false_alarm_rate=0.01)
        assert (await sent()).scope.false_alarm_rate == 0.01
        await replica.CountPassersBy(api.CountPassersByRequest(count=20_000))
        assert (await sent()).scope.false_alarm_rate == 0.0005
        scores = [{"best": 0.1, "runner_up": 0.5}] * 3
        count = api.CountPassersByRequest(camera="door", generation=1, scores=scores)
        await replica.CountPassersBy(count)
        assert (await sent()).correction.tracks == 3
        await change_site(epoch="restored", generation=2)
        snapshot = (await sent()).snapshot
        assert (snapshot.epoch, snapshot.generation) == ("restored", 2)
        await put(watchlists=["barred"])
        assert (await sent(watchlists=["barred"])).scope.watchlists == ["barred"]
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(stream), 4 * CHECK_SECONDS)
