import asyncio

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from stillwatch.bus import grpc_server
from stillwatch.bus.endpoint import Endpoint
from stillwatch.bus.grpc_server import LIVENESS, GrpcServer
from stillwatch.v1 import alerts_pb2 as api
from stillwatch.v1.alerts_pb2_grpc import AlertServiceStub

NAME = "stillwatch.v1.AlertService"


class Alerts:
    def __init__(self):
        self.more = asyncio.Event()

    async def GetAlert(self, request):
        return api.GetAlertResponse(picture=b"here")

    ListAlerts = ExportAlerts = GetAlert

    async def WatchAlerts(self, request):
        yield api.WatchAlertsResponse(cursor="1")
        await self.more.wait()
        yield api.WatchAlertsResponse(cursor="2")


@pytest.fixture
async def served(monkeypatch):
    """A server that offers nothing yet and ages its connections quickly, and a channel to it."""
    options = dict(grpc_server.OPTIONS)
    options["grpc.max_connection_age_ms"] //= 100
    monkeypatch.setattr(grpc_server, "OPTIONS", list(options.items()))
    server = GrpcServer()
    async with grpc.aio.insecure_channel(
        f"127.0.0.1:{await server.start('127.0.0.1:0')}"
    ) as channel:
        yield server, channel
    await server.stop(0)


async def serving(channel):
    check, found = health_pb2_grpc.HealthStub(channel).Check, set()
    for name in (LIVENESS, "", NAME):
        try:
            answer = await check(health_pb2.HealthCheckRequest(service=name))
        except grpc.aio.AioRpcError:
            continue
        if answer.status == health_pb2.HealthCheckResponse.SERVING:
            found.add(name)
    return found


async def test_a_server_is_alive_before_it_offers_anything(served, monkeypatch):
    monkeypatch.setattr(grpc_server, "STARTING_SECONDS", 0.05)
    server, channel = served
    assert await serving(channel) == {LIVENESS}
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await AlertServiceStub(channel).GetAlert(api.GetAlertRequest())
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE

    server.offer([Endpoint(api, "AlertService", Alerts())])
    assert (await AlertServiceStub(channel).GetAlert(api.GetAlertRequest())).picture == b"here"
    question = reflection_pb2.ServerReflectionRequest(list_services="")
    answers = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo([question])
    assert NAME in [each.name for each in (await answers.read()).list_services_response.service]
    await server.set_ready(True)
    assert await serving(channel) == {LIVENESS, "", NAME}
    await server.set_ready(True, but=[NAME])
    assert await serving(channel) == {LIVENESS, ""}


async def test_calls_that_come_while_it_starts_are_answered_once_it_has(served):
    server, channel = served
    stub = AlertServiceStub(channel)
    lone, watch = stub.GetAlert(api.GetAlertRequest()), stub.WatchAlerts(api.WatchAlertsRequest())
    await asyncio.sleep(0.3)
    server.offer([Endpoint(api, "AlertService", Alerts())])
    assert (await lone).picture == b"here"
    assert (await watch.read()).cursor == "1"


async def test_an_old_connection_is_given_up_but_its_stream_goes_on(served):
    (server, channel), alerts = served, Alerts()
    server.offer([Endpoint(api, "AlertService", alerts)])
    watch = AlertServiceStub(channel).WatchAlerts(api.WatchAlertsRequest())
    assert (await watch.read()).cursor == "1"
    await asyncio.wait_for(channel.wait_for_state_change(grpc.ChannelConnectivity.READY), 20)
    alerts.more.set()
    assert (await watch.read()).cursor == "2"
