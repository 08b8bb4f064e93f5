"""Starting, stopping and what the probes say meanwhile."""

import json
import time
import urllib.request
from contextlib import closing
from signal import SIGTERM

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from stillwatch.client import Client
from stillwatch.errors import UnavailableError
from tests.support.nodes import NODES, Nodes, wait_until
from tests.support.postgres import Postgres
from tests.support.sites import variables
from tests.support.traffic import Traffic
from tools.processes import Cluster, free_port

pytestmark = pytest.mark.system

RECOGNITION = "stillwatch.v1.RecognitionService"


def address(process, kind):
    return json.loads(process.wait_for('"event": "listening"'))[kind]


def passes(process, name=""):
    with grpc.insecure_channel(address(process, "grpc")) as channel:
        request = health_pb2.HealthCheckRequest(service=name)
        answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=20)
    return answer.status == health_pb2.HealthCheckResponse.SERVING


def metrics(process):
    with urllib.request.urlopen(f"http://{address(process, 'http')}/metrics") as page:
        return page.read().decode().splitlines()


def test_probes_tell_an_outage_from_a_death(tmp_path):
    def expect(*ready):
        def holds():
            assert all(passes(each, "liveness") for each in started.values())
            return {name for name, each in started.items() if passes(each)} == set(ready)

        wait_until(holds, f"only {ready} to be ready")

    with (
        Postgres() as postgres,
        closing(Cluster(variables(tmp_path, database_url=postgres.new_database()))) as cluster,
    ):
        postgres.stop()
        started = {name: cluster.start(name) for name in ("registry", "classifier", "gateway")}
        registry, classifier, gateway = started.values()
        expect()
        with Client(address(gateway, "grpc")) as client, pytest.raises(UnavailableError):
            client.status()
        cluster.start_nats()
        registry.wait_for("the database failed")
        expect()
        postgres.start()
        expect(*started)
        wait_until(lambda: passes(gateway, RECOGNITION), "the layout")
        assert 'stillwatch_shard_people{shard="0/1"} 0.0' in metrics(classifier)

        postgres.stop()
        expect("classifier")
        assert {"stillwatch_database_up 0.0", "stillwatch_ready 0.0"} <= set(metrics(registry))
        postgres.start()
        expect(*started)
        cluster.processes["nats"].stop()
        expect()
        cluster.start_nats()
        expect(*started)

        assert started.pop("classifier").stop() == 0
        wait_until(lambda: not passes(gateway, RECOGNITION), "the shard to be missed")
        wait_until(lambda: "stillwatch_shards_missing 1.0" in metrics(registry), "its metric")
        expect(*started)


def test_a_rolling_restart_fails_no_call(tmp_path, data):
    photos = {path.stem: path for path in sorted((data / "london/neutral").iterdir())}
    with Postgres() as postgres, closing(Nodes(tmp_path, postgres.new_database())) as nodes:
        nodes.start_all()
        with closing(Traffic(nodes.address, photos, pause=0.05, enrollment_pause=1)) as traffic:
            for node in NODES:
                assert set(nodes.end(SIGTERM, *node)) == {0}
                nodes.start(*node)
                # A cluster's Service would hide this: the client has to find the gateway again.
                time.sleep(3)
    assert len(traffic.calls) > 50
    assert traffic.failures(0, time.time()) == traffic.unnamed == []


def test_a_service_that_is_still_waiting_stops_cleanly(tmp_path):
    down = f"postgresql://stillwatch@127.0.0.1:{free_port()}/site"
    with closing(Cluster(variables(tmp_path, database_url=down))) as cluster:
        encoder = cluster.start("encoder")
        encoder.wait_for("NATS")
        assert encoder.stop() == 0
        cluster.start_nats()
        for name in ("registry", "classifier"):
            cluster.start(name).wait_for('"event": "waiting"')
            assert cluster.processes[name].stop() == 0
