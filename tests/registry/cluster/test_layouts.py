from types import SimpleNamespace

import pytest
from pydantic import SecretStr

from stillwatch.bus.nats import NatsTransport
from stillwatch.bus.transport import LocalTransport
from stillwatch.registry.cluster import leases
from stillwatch.v1 import registry_pb2 as api
from tests.support.registry import open_registry


@pytest.fixture
async def site(settings, monkeypatch):
    """A registry that takes itself for a cluster's, with a clock to set."""

    async def connect(urls):
        return LocalTransport()

    async def announce(place, started, name="", stopping=False):
        shard, shards = map(int, place.split("/"))
        request = api.AnnounceShardRequest(
            shard=shard, shards=shards, replica=place + name, started=started, stopping=stopping
        )
        layout = (await registry.AnnounceShard(request)).layout
        assert (await registry.ReadLayout(api.ReadLayoutRequest())).layout == layout
        return layout.snapshot.shards, layout.shards_missing

    site = SimpleNamespace(now=100, announce=announce)
    monkeypatch.setattr(NatsTransport, "connect", connect)
    monkeypatch.setattr(leases, "shared_clock", lambda db: site.now)
    async with open_registry(settings.model_copy(update={"nats_url": SecretStr("-")})) as registry:
        yield site


async def test_the_first_layout_is_adopted_once_it_is_whole(site):
    assert await site.announce("0/2", 1) == (0, 1)
    assert await site.announce("0/2", 1, "twin") == (0, 1)
    assert await site.announce("1/2", 1) == (2, 0)
    assert await site.announce("0/2", 1, stopping=True) == (2, 0)
    assert await site.announce("0/2", 1, "twin", stopping=True) == (2, 1)


async def test_a_newer_layout_takes_over_when_whole_and_a_restart_does_not_undo_that(site):
    for place in ("0/3", "1/3", "2/3"):
        await site.announce(place, 1)
    assert await site.announce("0/2", 50) == (3, 0)
    assert await site.announce("1/2", 50) == (2, 0)
    assert await site.announce("0/3", 99) == (2, 0)


async def test_searches_fall_back_to_the_older_layout_when_the_newer_breaks(site):
    for place, started in (("0/1", 1), ("0/2", 50), ("1/2", 50)):
        await site.announce(place, started)
    site.now += leases.SECONDS["shard"] - 1
    assert await site.announce("0/1", 1) == await site.announce("0/2", 50) == (2, 0)
    site.now += 2
    assert await site.announce("0/2", 50) == (1, 0)
