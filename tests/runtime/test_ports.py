import json
import socket
import ssl

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from stillwatch.client import Client
from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.runtime.ports import Ports
from stillwatch.settings import Settings
from tests.support.nodes import wait_until
from tests.support.servers import serving
from tests.support.sites import embedded, run_command, variables
from tools.processes import free_port


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    own, other = authority.issue_cert("127.0.0.1"), authority.issue_cert("127.0.0.1")
    locked = serialization.load_pem_private_key(own.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"secret"),
    )
    for name, content in {
        "ca": authority.cert_pem.bytes(),
        "cert": own.cert_chain_pems[0].bytes(),
        "key": own.private_key_pem.bytes(),
        "other": other.private_key_pem.bytes(),
        "locked": locked,
        "text": b"hello",
    }.items():
        (folder / name).write_bytes(content)
    return folder


def status_of(address, path):
    return httpx.get(f"http://{address}{path}", trust_env=False).status_code


@pytest.mark.parametrize(
    ("cert", "key", "cause"),
    [
        ("cert", None, "set STILLWATCH_TLS_KEY too"),
        (None, "key", "set STILLWATCH_TLS_CERT too"),
        ("cert", "other", "key values mismatch"),
        ("cert", "locked", "has a passphrase"),
        ("text", "key", "not pem"),
        ("key", "cert", "not pem"),
    ],
)
def test_a_bad_pair_is_refused_with_its_cause(pems, cert, key, cause):
    settings = Settings(tls_cert=cert and pems / cert, tls_key=key and pems / key)
    with pytest.raises(InvalidInputError, match=cause):
        Ports(settings, public=True)


async def test_only_a_gateway_needs_tls_to_listen_beyond_loopback():
    # Nothing listens before `listening`.
    settings = Settings(host="0.0.0.0")
    with pytest.raises(NotReadyError, match=r"STILLWATCH_TLS_CERT.*STILLWATCH_TLS_PROXY"):
        Ports(settings, public=True)
    assert Ports(settings, public=False).addresses == {}


async def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(grpc_port=0, http_port=0, metrics_port=taken.getsockname()[1])
        with pytest.raises(NotReadyError, match="another STILLWATCH_METRICS_PORT"):
            async with Ports(settings, public=True).listening():
                pass


def test_an_exposed_gateway_needs_a_key_and_then_serves_both_ports_with_tls(tmp_path, pems):
    settings = {"tls_proxy": True, "tls_cert": pems / "cert", "tls_key": pems / "key"}
    with serving(tmp_path, **settings) as process:
        assert "stillwatch keys create" in process.wait_for("stillwatch: ")
        assert process.popen.wait(30) == 1
    assert "Traceback" not in "".join(process.lines)

    made = run_command(variables(tmp_path), "keys", "create", "ada", "--role", "admin", "--json")
    key = made.objects[0]["secret"]
    trust = ssl.create_default_context(cafile=pems / "ca")
    with serving(tmp_path, metrics_port=0, **settings) as process:
        addresses = process.ready()
        base = f"https://{addresses['http']}/"
        assert process.wait_for("The console").split()[-1] == base
        with Client(addresses["grpc"], key=key, ca=pems / "ca") as client:
            wait_until(lambda: len(client.status().services) == 6, "a heartbeat")
        assert status_of(addresses["metrics"], "/metrics") == 200
        assert status_of(addresses["metrics"], "/api/v1/openapi.json") == 404
        with pytest.raises(httpx.TransportError):
            status_of(addresses["http"], "/healthz")

        with httpx.Client(base_url=base, verify=trust, trust_env=False, timeout=30) as http:
            assert http.get("readyz", headers={"Host": "watch.example"}).status_code == 200
            assert http.get("metrics").status_code == 404
            assert http.get("access.json").json() == {"key_needed": True}
            path, holder = "api/v1/AlertService/WatchAlerts", {"Authorization": f"Bearer {key}"}
            assert http.post(path, json={}).status_code == 401
            with http.stream("POST", path, json={}, headers=holder) as watch:
                lines = map(json.loads, filter(None, watch.iter_lines()))
                assert "cursor" in next(lines)
                process.popen.terminate()
                assert [line["error"]["code"] for line in lines] == ["UNAVAILABLE"]
        assert process.stop() == 0
    assert '"level": "error"' not in "".join(process.lines)
    with embedded(tmp_path) as client:
        assert not client.status().services


def test_probes_are_answered_while_nats_is_still_awaited(tmp_path):
    with serving(tmp_path, "gateway", nats_url=f"nats://127.0.0.1:{free_port()}") as process:
        address = json.loads(process.wait_for('"event": "listening"'))["http"]
        paths = "/healthz", "/metrics", "/readyz", "/"
        assert [status_of(address, path) for path in paths] == [200, 200, 503, 503]
