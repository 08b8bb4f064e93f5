import asyncio
from contextlib import AsyncExitStack, closing

import pytest

from stillwatch.bus import nats
from stillwatch.bus.nats import NatsTransport
from stillwatch.errors import InvalidInputError, NotReadyError, UnavailableError
from tools.processes import Cluster


@pytest.fixture
def cluster():
    with closing(Cluster({})) as started:
        started.start_nats()
        yield started


@pytest.fixture
async def connect(cluster):
    async def connected():
        transport = await NatsTransport.connect(cluster.variables["STILLWATCH_NATS_URL"])
        stack.push_async_callback(transport.close)
        return transport

    async with AsyncExitStack() as stack:
        yield connected


def answering(reply):
    async def respond(message):
        return reply

    return respond


async def outcome(transport, subject):
    try:
        return await transport.request(subject, b"")
    except UnavailableError as error:
        return str(error)


async def test_a_frozen_replica_costs_each_caller_one_request(connect, monkeypatch):
    caller, live, frozen, late = [await connect() for _ in range(4)]
    leave = await live.subscribe("stillwatch.encoder.>", answering(b"live"))
    await frozen.subscribe("stillwatch.encoder.>", answering(b"frozen"))
    frozen._client._transport._io_writer.transport.pause_reading()
    monkeypatch.setattr(nats, "REQUEST_TIMEOUT_SECONDS", 1)
    outcomes = [await outcome(caller, "stillwatch.encoder.hog") for _ in range(40)]
    assert sorted(outcomes, key=str) == 39 * [b"live"] + ["it did not answer in time"]

    # The failover ends when the replica that it leads to leaves.
    await frozen.close()
    await late.subscribe("stillwatch.encoder.>", answering(b"late"))
    await leave()
    assert await outcome(caller, "stillwatch.encoder.hog") == b"late"


async def test_subscriptions_outlive_a_restart_of_the_server(cluster, connect):
    caller, replica = await connect(), await connect()
    await replica.subscribe("stillwatch.fusion", answering(b"here"))
    await asyncio.to_thread(cluster.processes["nats"].stop)
    await asyncio.sleep(0.1)
    assert await outcome(caller, "stillwatch.fusion") == "the connection to NATS is down"
    await asyncio.to_thread(cluster.start_nats)
    async with asyncio.timeout(30):
        while await outcome(caller, "stillwatch.fusion") != b"here":  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def test_the_bus_is_closed_without_its_password(cluster):
    async with asyncio.timeout(10):
        reader, writer = await asyncio.open_connection("127.0.0.1", cluster.nats_port)
        await reader.readline()
        writer.write(b"CONNECT {}\r\nSUB > 1\r\n")
        assert b"Authorization Violation" in await reader.readline()
    writer.close()


@pytest.mark.parametrize(
    ("url", "refusal"),
    [
        ("nats://bus.invalid:4222", NotReadyError),
        ("nats://127.0.0.1:1,nats://bus.invalid", NotReadyError),
        ("nats://user:se/cret@bus.invalid", InvalidInputError),
        ("secret", InvalidInputError),
    ],
)
async def test_an_open_or_garbled_address_is_refused_before_connecting(url, refusal, monkeypatch):
    monkeypatch.setattr(nats.Client, "connect", lambda *_, **__: pytest.fail("it connected"))
    with pytest.raises(refusal, match="STILLWATCH_NATS_URL") as raised:
        await NatsTransport.connect(url)
    assert "cret" not in str(raised.value)
