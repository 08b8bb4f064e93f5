"""Calls on the bus behave alike within one process and over NATS."""

import asyncio
import random
from contextlib import closing

import pytest

from stillwatch.bus import bus as bus_module
from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint
from stillwatch.bus.logs import request_id
from stillwatch.bus.nats import NatsTransport
from stillwatch.bus.streams import MAX_BODY_BYTES
from stillwatch.bus.transport import MAX_MESSAGE_BYTES, LocalTransport
from stillwatch.errors import BusyError, NotFoundError, StillwatchError, UnavailableError
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.v1.alerts_pb2_grpc import AlertServiceStub
from tools.processes import Cluster


class Echo:
    """Any service with a plain call and a stream would do."""

    def __init__(self):
        self.release = asyncio.Event()
        self.stream_closed = asyncio.Event()
        self.sent = 0

    async def GetAlert(self, request):
        if request.alert_id == "missing":
            raise NotFoundError("no such thing")
        if request.alert_id == "bug":
            raise ValueError("a secret")
        if request.alert_id == "slow":
            await self.release.wait()
        alert = api.Alert(source=request_id.get())
        return api.GetAlertResponse(picture=request.alert_id.encode(), alert=alert)

    ListAlerts = ExportAlerts = None

    async def WatchAlerts(self, request):
        try:
            for self.sent in range(int(request.cursor)):
                yield api.WatchAlertsResponse(cursor=str(self.sent or ""))
            raise NotFoundError("that was all")
        finally:
            self.stream_closed.set()


@pytest.fixture(scope="module")
def nats_url():
    with closing(Cluster({})) as cluster:
        cluster.start_nats()
        yield cluster.variables["STILLWATCH_NATS_URL"]


@pytest.fixture(params=["local", "nats"])
async def buses(request, nats_url):
    local = LocalTransport()
    pair = [
        Bus(local if request.param == "local" else await NatsTransport.connect(nats_url))
        for _ in range(2)
    ]
    for bus in pair:
        await bus.start()
    yield pair
    for bus in pair:
        await bus.close()


@pytest.fixture
async def echo(buses):
    echo = Echo()
    await buses[0].serve([Endpoint(api, "AlertService", echo, capacity=2)])
    return echo


@pytest.fixture
def stub(buses, echo):
    return AlertServiceStub(buses[1].channel())


def asking(text):
    return api.GetAlertRequest(alert_id=text)


async def test_messages_of_any_size_cross_whole_both_ways(stub):
    rng = random.Random(0)
    edges = [MAX_BODY_BYTES, MAX_MESSAGE_BYTES, 2 * MAX_BODY_BYTES]
    for size in [0, 10**7, *(edge + offset for edge in edges for offset in range(-8, 2))]:
        text = rng.randbytes(size // 2 + 1).hex()[:size]
        assert (await stub.GetAlert(asking(text))).picture == text.encode()


async def test_the_request_id_goes_with_the_call(stub):
    request_id.set("abc")
    assert (await stub.GetAlert(asking("x"))).alert.source == "abc"


async def test_an_error_keeps_its_kind_and_a_bug_keeps_its_secrets(stub):
    with pytest.raises(NotFoundError, match="no such thing"):
        await stub.GetAlert(asking("missing"))
    with pytest.raises(StillwatchError, match="internal error") as caught:
        await stub.GetAlert(asking("bug"))
    assert "secret" not in str(caught.value)


async def test_a_stream_keeps_its_order_and_its_empty_messages_and_then_fails(stub):
    responses = stub.WatchAlerts(api.WatchAlertsRequest(cursor="20"))
    assert [(await anext(responses)).cursor for _ in range(20)] == ["", *map(str, range(1, 20))]
    with pytest.raises(NotFoundError, match="that was all"):
        await anext(responses)


async def test_a_stream_waits_for_its_reader_and_ends_when_the_reader_leaves(stub, echo):
    responses = stub.WatchAlerts(api.WatchAlertsRequest(cursor="1000000"))
    await anext(responses)
    await asyncio.sleep(0.1)
    assert echo.sent < 10
    await responses.aclose()
    await asyncio.wait_for(echo.stream_closed.wait(), 10)


async def test_a_call_outlasts_heartbeats_but_not_its_deadline(stub, echo):
    with pytest.raises(UnavailableError, match=r"took over 0\.1 s"):
        await stub.GetAlert(asking("slow"), timeout=0.1)
    asyncio.get_running_loop().call_later(1.2, echo.release.set)
    assert (await stub.GetAlert(asking("slow"))).picture == b"slow"


async def test_a_full_worker_is_busy_until_it_has_room(stub, echo, monkeypatch):
    monkeypatch.setattr(bus_module, "BUSY_RETRY_SECONDS", 0.1)
    held = [asyncio.create_task(stub.GetAlert(asking("slow"))) for _ in range(2)]
    await asyncio.sleep(0)
    with pytest.raises(BusyError):
        await stub.GetAlert(asking("x"))
    echo.release.set()
    await asyncio.gather(*held)
    assert (await stub.GetAlert(asking("x"))).picture == b"x"


async def test_draining_finishes_calls_under_way_and_takes_no_more(buses, stub, echo):
    held = asyncio.create_task(stub.GetAlert(asking("slow")))
    await asyncio.sleep(0.3)
    asyncio.get_running_loop().call_later(0.3, echo.release.set)
    await buses[0].drain(10)
    assert (await held).picture == b"slow"
    with pytest.raises(UnavailableError, match="the alert service is unavailable"):
        await stub.GetAlert(asking("x"))
