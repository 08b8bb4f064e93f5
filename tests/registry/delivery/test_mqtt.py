import socket
from contextlib import closing

import pytest

from stillwatch.registry.delivery import worker
from tests.support.receivers import Mosquitto, add, flush, raise_alerts, trial, until


@pytest.fixture
def broker(tmp_path):
    with closing(Mosquitto(tmp_path)) as made:
        yield made.start()


@pytest.mark.system
async def test_a_broker_gets_events_in_order(registry, broker):
    await add(registry, "mqtt", broker.address)
    await raise_alerts(registry, "ann", "bob", "cy")
    assert (await flush(registry, "mqtt")).backlog == 0
    await until(lambda: len(broker.taken) == 3)
    assert [event["data"]["person_id"] for event in broker.taken] == ["ann", "bob", "cy"]


@pytest.mark.system
async def test_what_a_broker_refuses_is_kept(registry, broker):
    await add(registry, "forbidden", broker.address, topic="elsewhere")
    await add(registry, "wrong", broker.address.replace("hunter2", "hunter3"))
    await raise_alerts(registry, "ann")
    for name in ("forbidden", "wrong"):
        left = await flush(registry, name)
        assert left.backlog == 1
        assert "Not authorized" in left.last_error


async def test_a_silent_broker_is_hung_up_on(registry, monkeypatch):
    monkeypatch.setattr(worker, "TIMEOUT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        await add(registry, "mqtt", f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        assert "no answer within" in await trial(registry, "mqtt")
        with server.accept()[0] as connection:
            connection.settimeout(5)
            assert b"MQTT" in connection.makefile("rb").read()
