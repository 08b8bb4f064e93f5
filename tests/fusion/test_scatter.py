"""Separate processes on NATS: an answer is whole, or it is UNAVAILABLE."""

import json
import signal
import urllib.request

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from stillwatch.errors import UnavailableError
from stillwatch.v1.recognition_pb2 import IdentifyRequest
from stillwatch.v1.recognition_pb2_grpc import RecognitionServiceStub
from tests.support.sites import on_nats, screened

PEOPLE = ("s05", "s06", "s10", "s11", "s12", "s16")


@pytest.fixture(scope="module")
def site(tmp_path_factory, orl):
    with on_nats(tmp_path_factory.mktemp("home")) as (client, cluster):
        for person in PEOPLE:
            client.enroll(person, orl[person][0])
        yield client, cluster


def everyone_is_found(client, orl):
    return all(client.identify(orl[each][1])[0].match.person_id == each for each in PEOPLE)


def test_each_service_has_health_reflection_metrics_and_logs_the_request_id(site, orl):
    services = {name: each for name, each in site[1].processes.items() if name != "nats"}
    with grpc.insecure_channel(services["gateway"].ready()["grpc"]) as channel:
        request = IdentifyRequest(photo=orl["s05"][1].read_bytes())
        RecognitionServiceStub(channel).Identify(request, metadata=[("x-request-id", "trace-1")])
    for name, process in services.items():
        addresses = process.ready()
        assert addresses["grpc"].startswith("127.0.0.1:")
        assert addresses["http"].startswith("127.0.0.1:")
        assert json.loads(process.wait_for('"request_id": "trace-1"', 10))["code"] == "OK"
        with grpc.insecure_channel(addresses["grpc"]) as channel:
            state = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            assert state.status == state.SERVING, name
            listed = ProtoReflectionDescriptorDatabase(channel).get_services()
            assert any(each.startswith("stillwatch.v1.") for each in listed), name
        with urllib.request.urlopen(f"http://{addresses['http']}/metrics") as page:
            assert 'stillwatch_calls_total{code="OK"' in page.read().decode(), name


@pytest.mark.parametrize(
    ("name", "variables"), [("classifier-1", {"STILLWATCH_SHARD": "1/2"}), ("encoder", {})]
)
def test_a_dead_service_gives_unavailable_never_no_match(site, orl, name, variables):
    client, cluster = site
    cluster.processes[name].popen.kill()
    cluster.processes[name].stop()
    for person in ("s05", "s18"):
        with pytest.raises(UnavailableError, match=name.partition("-")[0]):
            client.identify(orl[person][1])
    cluster.start(name, variables).ready()
    assert everyone_is_found(client, orl)


def test_a_frozen_shard_gives_unavailable_and_so_does_screening_without_it(site, orl, clip):
    client, cluster = site
    cluster.processes["classifier-0"].popen.send_signal(signal.SIGSTOP)
    with pytest.raises(UnavailableError):
        client.identify(orl["s18"][1])
    with pytest.raises(UnavailableError):
        screened(client, clip)
    cluster.processes["classifier-0"].popen.kill()
    cluster.processes["classifier-0"].stop()
    cluster.start("classifier-0", {"STILLWATCH_SHARD": "0/2"}).ready()
    assert everyone_is_found(client, orl)
