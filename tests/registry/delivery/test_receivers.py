from contextlib import closing, suppress

import pytest
import standardwebhooks
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError
from stillwatch.registry.delivery.destination import PROTOCOLS, checked_destination
from stillwatch.v1.receivers_pb2 import RemoveReceiverRequest
from tests.support.receivers import Webhook, add, flush, listed, raise_alerts, trial

REFUSED = [
    ("file:///hunter2", {}, "starts with https://"),
    ("http://site:hunter2/@127.0.0.1", {}, "cannot be made out"),
    ("http://127.0.0.1/hunter2\r\nHost: x", {}, "line breaks"),
    ("http://127.0.0.1", {"topic": "a"}, "no topic"),
    ("http://127.0.0.1", {"event_types": ["alert"]}, "no event 'alert'"),
    ("mqtt://127.0.0.1", {"acknowledged": True}, "only NATS"),
    ("mqtt://site:hunter2@127.0.0.1/alerts", {}, "topic by itself"),
    *(("mqtt://127.0.0.1", {"topic": each}, r"holds \+") for each in ("a/#", "a/+/b", "$SYS/a")),
    *(
        ("nats://127.0.0.1", {"topic": each}, "not words")
        for each in ("a.>", "a b", "$JS.API", ".")
    ),
    *(
        ("nats://127.0.0.1", {"topic": each}, "bus's own")
        for each in ("stillwatch.people", "stillwatch", "_INBOX.a")
    ),
]


async def test_a_bad_receiver_is_refused_without_repeating_its_address(registry):
    for address, settings, cause in REFUSED:
        with pytest.raises(InvalidInputError, match=cause) as refusal:
            await add(registry, "bad", address, **settings)
        assert "hunter2" not in str(refusal.value)
    with pytest.raises(NotFoundError, match="no watchlist 'staf'"):
        await add(registry, "bad", "http://127.0.0.1", watchlists=["staf"])
    assert await listed(registry) == {}


@given(st.sampled_from(list(PROTOCOLS)), st.text("@:/?#[]%. a1"), st.text("@:/?#[]%. a1"))
def test_no_password_is_shown_however_it_is_written(scheme, before, after):
    address = f"{scheme}://site:{before}hunter2{after}@127.0.0.1"
    with suppress(InvalidInputError):
        destination = checked_destination(address, "", False)
        said = destination.shown + repr(destination) + destination.explain(OSError(address))
        assert "hunter2" not in said


async def test_a_receiver_that_moves_keeps_its_backlog_and_secret(registry):
    with closing(Webhook()) as moved:
        secret = (await add(registry, "hook", Webhook().address)).secret
        await raise_alerts(registry, "ann")
        assert (await flush(registry, "hook")).backlog == 1
        with pytest.raises(AlreadyExistsError):
            await add(registry, "hook", moved.address)
        assert not (await add(registry, "hook", moved.start().address, replace=True)).secret
        assert (await flush(registry, "hook")).backlog == 0
    ((_, headers, body),) = moved.requests
    assert standardwebhooks.Webhook(secret).verify(body, headers)["data"]["person_id"] == "ann"


async def test_a_receiver_s_backlog_begins_and_ends_with_it(registry):
    await raise_alerts(registry, "ann")
    await add(registry, "hook", Webhook().address)
    await raise_alerts(registry, "bob")
    assert (await listed(registry))["hook"].backlog == 1
    await registry.RemoveReceiver(RemoveReceiverRequest(receiver_id="hook"))
    with pytest.raises(NotFoundError, match="no receiver 'hook'"):
        await trial(registry, "hook")
    assert (await add(registry, "hook", Webhook().address)).receiver.backlog == 0
