import json

import nats
import pytest

from stillwatch.registry.delivery import worker
from tests.support.receivers import add, flush, raise_alerts, trial, until
from tools.processes import Process, free_port
from tools.programs import program

CONFIG = """
host: 127.0.0.1
jetstream {{ store_dir: "{folder}" }}
authorization {{ users: [
  {{ user: site, password: "hunter2/@", permissions: {{ publish: {{ deny: "forbidden" }} }} }}
] }}
"""


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nats"), free_port()
    (folder / "nats.conf").write_text(CONFIG.format(folder=folder))
    server = Process([program("nats-server"), "-c", str(folder / "nats.conf"), "-p", str(port)])
    server.wait_for("Server is ready")
    yield port
    server.stop()


@pytest.fixture
def address(port):
    return f"nats://site:hunter2%2F%40@127.0.0.1:{port}"


@pytest.fixture
async def consumer(port):
    client = await nats.connect(f"nats://127.0.0.1:{port}", user="site", password="hunter2/@")
    yield client
    await client.close()


async def subscribe(consumer, reply=None):
    heard = []

    async def take(message):
        heard.append(json.loads(message.data))
        if reply is not None:
            await message.respond(reply)

    await consumer.subscribe("stillwatch-events", cb=take)
    await consumer.flush(), await consumer.flush()
    return heard


async def test_events_wait_until_somebody_subscribes(registry, address, consumer):
    await add(registry, "nats", address)
    await raise_alerts(registry, "ann", "bob", "cy")
    for _ in range(10):
        left = await flush(registry, "nats")
        assert (left.backlog, left.last_error) == (3, "nobody subscribes to the subject")
    heard = await subscribe(consumer)
    assert (await flush(registry, "nats")).backlog == 0
    await until(lambda: len(heard) == 3)
    assert [event["data"]["person_id"] for event in heard] == ["ann", "bob", "cy"]


async def test_acknowledged_takes_a_reply(registry, address, consumer, monkeypatch):
    await add(registry, "nats", address, acknowledged=True)
    await raise_alerts(registry, "ann", "bob")
    silent = await subscribe(consumer)
    with monkeypatch.context() as patch:
        patch.setattr(worker, "TIMEOUT_SECONDS", 0.5)
        assert (await flush(registry, "nats")).backlog == 2
    heard = await subscribe(consumer, reply=b"")
    assert (await flush(registry, "nats")).backlog == 0
    assert (len(heard), heard[0]) == (2, silent[0])


async def test_a_stream_acknowledges_what_it_stores_and_no_more(registry, address, consumer):
    streams = consumer.jetstream()
    await streams.add_stream(name="kept", subjects=["kept"], max_msgs=2, discard="new")
    await add(registry, "nats", address, topic="kept", acknowledged=True)
    await raise_alerts(registry, "ann", "bob", "cy")
    left = await flush(registry, "nats")
    stored = await streams.get_msg("kept", 2)
    await streams.delete_stream("kept")
    assert left.backlog == 1
    assert "maximum messages exceeded" in left.last_error
    assert stored.headers["Nats-Msg-Id"] == json.loads(stored.data)["id"]


async def test_a_refusal_is_a_failure_that_names_its_cause(registry, address, port):
    await add(registry, "forbidden", address, topic="forbidden")
    await add(registry, "wrong", address.replace("hunter2", "hunter3"))
    await add(registry, "down", address.replace(str(port), str(free_port())))
    assert "permissions violation" in await trial(registry, "forbidden")
    assert "Authorization Violation" in await trial(registry, "wrong")
    assert "cannot connect" in await trial(registry, "down")
