"""The admitted pods' own commands, environments and probes, run as local processes."""

import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event
from urllib.request import urlopen

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from stillwatch.client import Client, channel
from stillwatch.errors import NoKeyError, UnavailableError
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest
from stillwatch.v1.types_pb2 import Scope
from tests.support.kubelet import Kubelet
from tests.support.kubernetes import documented, eventually, first_key
from tests.support.prometheus import Prometheus, dashboard_queries, rules
from tests.support.receivers import Webhook
from tests.support.rtsp import CameraServer
from tests.support.sites import screened

pytestmark = pytest.mark.system

NAMESPACE = "stillwatch"
SELECTOR = r"\b(?:stillwatch_\w+|process_\w+|up)\b(?:\{[^}]*\})?"


@pytest.fixture(scope="module")
def node(control_plane, checkout):
    """Set up as the manual says. Its `access` is what a client needs."""
    node, root = Kubelet(control_plane, NAMESPACE), checkout()
    with closing(node.machine):
        certificate = node.machine.certified(documented("openssl req"))
        subprocess.run(["bash", "-euc", certificate], cwd=root, check=True)
        control_plane.shell(documented("create secret generic nats"), root)
        control_plane.shell(documented("create secret generic internal"), root)
        control_plane.apply("base", NAMESPACE)
        node.settle(only=["nats", "postgres", "registry"])
        registry = partial(node.execute, node.pods(app="registry")[0])
        key = first_key("exec deployment/registry", registry)
        node.access = {"key": key, "ca": root / "deploy/tls/tls.crt"}
        node.settle()
        control_plane.kubectl("-n", NAMESPACE, "rollout", "status", "deployment,statefulset")
        yield node


@pytest.fixture(scope="module")
def prometheus(control_plane, node):
    with closing(Prometheus(control_plane)) as prometheus:
        yield prometheus


@pytest.fixture(scope="module")
def client(node, prometheus, stills):
    """Of one gateway, on a site with people listed."""
    with Client(node.endpoints("gateway")[0], **node.access) as client:
        eventually(lambda: check_shards(client, 2))
        for person, still in stills.items():
            client.enroll(person, still)
        yield client


def check_shards(client, count):
    assert client.status().shards == count


def who(client, photo):
    return client.identify(photo)[0].match.person_id


def calls(node, pod, method):
    """How many of them the pod has answered."""
    with urlopen(f"http://{node.machine.address(pod)}:9090/metrics") as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == "stillwatch_calls_total" and sample.labels["method"].endswith(method)
    )


def gains(before, after):
    return [now - then for then, now in zip(before, after, strict=True)]


def raised(prometheus):
    """The alerts whose conditions hold, however briefly so far."""
    return {labels["alertname"] for labels, _ in prometheus.query("ALERTS")}


def test_a_video_is_screened_through_each_gateway(node, client, stills, clip):
    for address in node.endpoints("gateway"):
        with Client(address, **node.access) as own:
            assert sorted(alert.person_id for alert in screened(own, clip)[0]) == sorted(stills)


def test_a_gateway_serves_the_console_but_nothing_else_without_a_key(node):
    stranger = Client(node.endpoints("gateway")[0], ca=node.access["ca"])
    with stranger, pytest.raises(NoKeyError):
        stranger.watchlists()
    address = f"https://{node.endpoints('gateway', 'http')[0]}"
    with httpx.Client(verify=ssl.create_default_context(cafile=node.access["ca"])) as browser:
        assert browser.get(address).headers["content-type"].startswith("text/html")
        assert browser.get(f"{address}/metrics").status_code == 404


def test_two_registries_send_each_alert_once(client, clip, stills):
    with closing(Webhook().start()) as hook:
        client.add_receiver("desk", hook.address)
        alerts = [each for name in "abc" for each in screened(client, clip, Scope(camera=name))[0]]

        def check_delivered():
            assert not client.receivers()[0].backlog

        eventually(check_delivered)
        client.remove_receiver("desk")
    assert len(alerts) == 3 * len(stills)
    assert [each["data"]["alert"]["alert_id"] for each in hook.taken] == [
        each.alert_id for each in alerts
    ]


def test_one_client_spreads_its_calls_over_the_gateways(node, client, monkeypatch):
    def answered():
        return [calls(node, pod, "/ListWatchlists") for pod in node.pods(app="gateway")]

    def check_shares():
        before = answered()
        for _ in range(20):
            spreading.watchlists()
        assert gains(before, answered()) == [10, 10]

    # The headless Service's name, and the addresses that DNS gives for it. One connects first.
    name = ("grpc.ssl_target_name_override", f"gateway-replicas.{NAMESPACE}")
    monkeypatch.setattr(channel, "OPTIONS", [*channel.OPTIONS, name])
    with Client("ipv4:" + ",".join(node.endpoints("gateway-replicas")), **node.access) as spreading:
        eventually(check_shares, 20)


def test_rules_and_dashboard_use_what_the_services_export(prometheus, client, stills, clip):
    def check_metrics():
        for person, still in stills.items():
            assert who(client, still) == person
        for rule in rules():
            named = re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])
            # Nothing has failed, so no call has these codes yet.
            for selector in re.findall(
                SELECTOR, re.sub(r'code=~"[^"]*"', 'code="OK"', rule["expr"])
            ):
                assert (found := prometheus.query(selector)), selector
                assert all(set(named) <= set(labels) for labels, _ in found), selector
        for query in dashboard_queries():
            named = re.findall(r"\{\{(\w+)\}\}", query.get("legendFormat", ""))
            assert (found := prometheus.query(query["expr"].replace("$__rate_interval", "1m"))), (
                query
            )
            assert all(set(named) <= set(labels) for labels, _ in found), query
        assert {alert.person_id for alert in client.alerts() if alert.camera == "door"} == set(
            stills
        )
        assert not {name for name in raised(prometheus) if name.endswith(("Down", "Missing"))}

    with closing(CameraServer()) as server, closing(Webhook().start()) as hook:
        client.add_receiver("hook", hook.address)
        client.put_camera(Camera(camera_id="door", address=server.play("door", clip).address))
        try:
            eventually(check_metrics)
        finally:
            client.remove_camera("door")
            client.remove_receiver("hook")


def test_a_shard_with_no_replica_raises_its_alert(node, prometheus, client, stills):
    person, still = next(iter(stills.items()))

    def check_alert(expected):
        assert ("StillwatchShardMissing" in raised(prometheus)) == expected

    eventually(lambda: check_alert(False))
    for pod in node.pods(**{"stillwatch/shard": "0"}):
        node.kill(pod)
    with pytest.raises(UnavailableError):
        who(client, still)
    eventually(lambda: check_alert(True))
    node.settle()
    assert who(client, still) == person


def test_resharding_as_documented_fails_no_search(control_plane, node, client, stills):
    person, still = next(iter(stills.items()))
    done = Event()

    def search():
        found = []
        while not done.wait(0.1):
            found.append(who(client, still))
        return found

    def check_old_shards_gone():
        node.settle()
        assert not node.pods(**{"stillwatch/shards": "2"})

    with ThreadPoolExecutor() as threads:
        searching = threads.submit(search)
        try:
            control_plane.apply("base", NAMESPACE, ["three-shards"])
            node.settle()
            eventually(lambda: check_shards(client, 3))
            control_plane.shell(documented("delete statefulset"))
            eventually(check_old_shards_gone)
        finally:
            done.set()
    assert set(searching.result()) == {who(client, still)} == {person}


def test_the_gabor_groups_share_the_channels(control_plane, node, client, orl, stills):
    control_plane.apply("base", NAMESPACE, ["three-shards", "gabor-groups"])
    node.settle()
    others = [(name, path) for name, paths in list(orl.items())[3:] for path in paths[:3]]
    requests = (
        AddCalibrationPhotosRequest(photo=path.read_bytes(), group=name) for name, path in others
    )
    assert sum(result.faces for result in client.add_calibration_photos(requests))
    assert list(client.rebuild("gabor"))[-1].done

    def encoded():
        apps = ("encoder", "encoder-gabor-0-19", "encoder-gabor-20-39")
        return [sum(calls(node, pod, "/Encode") for pod in node.pods(app=app)) for app in apps]

    before = encoded()
    for person, still in stills.items():
        assert who(client, still) == person
    # Each fusion replica tries a new generation once, before its first search with it.
    checks = range(len(node.pods(app="fusion")) + 1)
    assert gains(before, encoded()) in [[0, 2 + each, 2 + each] for each in checks]
