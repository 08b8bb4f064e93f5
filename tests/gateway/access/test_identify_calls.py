"""Identify keeps every guarantee of the guard while it calls the registry only once."""

import asyncio
from types import SimpleNamespace

import pytest

from stillwatch.bus.callers import KEY_CACHE_SECONDS, Credentials, credentials
from stillwatch.errors import NoKeyError, NotFoundError, NotReadyError
from stillwatch.registry.access.audit import Audit
from stillwatch.runtime import SERVICES
from stillwatch.runtime.assembly import assembled
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ROLE_OPERATOR, ROLE_READ_ONLY
from stillwatch.v1.bus_pb2 import Call
from stillwatch.v1.recognition_pb2 import IdentifyRequest
from tests.support.sites import embedded


@pytest.fixture
async def site(tmp_path, models, orl):
    """A site that checks keys and records its bus calls. It has answered one Identify call."""
    settings, calls = Settings(home=tmp_path, models=models.folder), []
    with embedded(tmp_path) as owner:
        owner.enroll("s05", orl["s05"][0], name="Five", watchlists=["shop"])
        key = owner.create_key("tenant", ROLE_OPERATOR, ["shop"])
        reader = owner.create_key("reader", ROLE_READ_ONLY)
        async with assembled(SERVICES, settings) as (bus, services):
            for service in services.values():
                await bus.serve(service.on_bus)
            public = (each for endpoint in services["gateway"].on_grpc for each in endpoint.methods)
            method = next(each for each in public if each.descriptor.name == "Identify")
            request = bus.transport.request

            async def recorded(subject, message):
                if not subject.startswith("stillwatch.peer."):
                    calls.append(Call.FromString(message))
                return await request(subject, message)

            async def identify(secret=key.secret, **scope):
                calls.clear()
                credentials.set(Credentials(secret))
                await method.admit()
                asked = IdentifyRequest(photo=orl["s05"][1].read_bytes(), scope=scope)
                return (await method.handler(asked)).faces[0].match

            def searches():
                entries = (each for each in owner.audit() if each.method == "Identify")
                return [(each.actor, each.failure) for each in entries][::-1]

            bus.transport.request = recorded
            await identify()
            await asyncio.sleep(KEY_CACHE_SECONDS)
            yield SimpleNamespace(
                owner=owner,
                key=key,
                reader=reader,
                identify=identify,
                searches=searches,
                calls=calls,
                methods=lambda: [call.method.rpartition("/")[2] for call in calls],
            )


async def test_a_match_takes_five_calls_of_which_two_carry_the_crop(site):
    # The gateway's copy of the keys is too old for the first, and fresh for the second.
    for _ in range(2):
        assert (await site.identify()).name == "Five"
        assert site.methods() == ["AdmitSearch", "SearchPhotos", "MatchFaces", "Encode", "Score"]
        assert sum(b"JFIF" in call.request.body for call in site.calls) == 2
    assert site.searches() == [("tenant", "")] * 3


async def test_a_new_name_and_a_renamed_list_count_at_once(site):
    site.owner.update_person("s05", name="Cinq")
    assert (await site.identify()).name == "Cinq"
    site.owner.rename_watchlist("shop", "store")
    assert (await site.identify()).name == "Cinq"
    assert site.searches() == [("tenant", "")] * 3


@pytest.mark.parametrize("holder", ["key", "reader"])
async def test_a_key_that_was_revoked_since_the_gateway_read_it_searches_nothing(site, holder):
    made = getattr(site, holder)
    site.owner.revoke_key(made.key.key_id)
    with pytest.raises(NoKeyError):
        await site.identify(made.secret)
    assert "SearchPhotos" not in site.methods()
    assert site.searches() == [("tenant", "")]


async def test_a_search_that_cannot_be_prepared_is_logged_with_its_failure(site):
    with pytest.raises(NotFoundError):
        await site.identify(watchlists=["bank"])
    assert site.searches()[1:] == [("tenant", ""), ("tenant", "NOT_FOUND")]


async def test_nothing_is_searched_if_the_entry_cannot_be_written(site, monkeypatch):
    async def refuse(self, request):
        raise NotReadyError("the log cannot be written")

    monkeypatch.setattr(Audit, "AppendAudit", refuse)
    with pytest.raises(NotReadyError, match="log"):
        await site.identify()
    assert site.methods() == ["AdmitSearch"]
