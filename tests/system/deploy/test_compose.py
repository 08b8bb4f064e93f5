"""The compose file as Compose reads it, with each container run as a local process."""

import json
import os
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from stillwatch.client import Client
from tests.support.containers import Container, Machine
from tests.support.kubernetes import documented, eventually, first_key
from tests.support.sites import screened
from tools.programs import program

pytestmark = pytest.mark.system


def read_compose(root, *more, **variables):
    files = [f"--file=deploy/{name}.yaml" for name in ("compose", *more)]
    command = [program("docker-compose"), *files, "config", "--format=json"]
    return subprocess.run(
        command, cwd=root, env=os.environ | variables, capture_output=True, text=True
    )


def project(root, *more, **variables):
    done = read_compose(root, *more, **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.fixture
def root(checkout):
    """With its passwords made."""
    root = checkout()
    subprocess.run(["bash", "-euc", documented("> deploy/.env")], cwd=root, check=True)
    return root


def container_of(name, config):
    service = config["services"][name]
    volumes = {mount.partition(":")[0]: {} for mount in service.get("tmpfs", [])}
    for volume in service.get("volumes", []):
        target = Path(volume["target"])
        if volume["type"] == "bind":
            volumes[str(target.parent)] = {target.name: Path(volume["source"]).read_text()}
        else:
            volumes[str(target)] = {}
    for secret in (each["source"] for each in service.get("secrets", [])):
        file = Path(config["secrets"][secret]["file"])
        # It is mounted as it is, for a user who is not its owner. Its folder is what guards it.
        assert (file.stat().st_mode & 0o044, file.parent.stat().st_mode & 0o077) == (0o044, 0)
        volumes.setdefault("/run/secrets", {})[secret] = file.read_text()
    return Container(
        name, service["image"], service["command"] or [], service["environment"], volumes
    )


def published(config):
    return [
        (name, port["host_ip"], port["target"])
        for name, service in config["services"].items()
        for port in service.get("ports", [])
    ]


def test_it_refuses_to_start_without_passwords(checkout):
    done = read_compose(checkout())
    assert done.returncode
    assert "_PASSWORD is missing a value" in done.stderr


def test_only_the_gateway_is_published_and_only_on_loopback(root):
    config = project(root)
    assert published(config) == [("gateway", "127.0.0.1", 50051), ("gateway", "127.0.0.1", 8080)]
    for service in config["services"].values():
        assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])


def test_behind_a_proxy_it_needs_no_certificate_and_stays_on_loopback(root):
    assert {host for _, host, _ in published(project(root, PUBLISH_ON="0.0.0.0"))} == {"0.0.0.0"}
    config = project(root, "compose-proxy", PUBLISH_ON="0.0.0.0")
    assert published(config) == published(project(root))
    variables = container_of("gateway", config).environment
    assert [name for name in variables if "TLS" in name] == ["STILLWATCH_TLS_PROXY"]


def test_its_containers_enroll_and_screen_once_there_is_a_key(root, stills, clip):
    config = project(root)
    services = config["services"]

    def is_healthy(name):
        return machine.succeeds(name, services[name]["healthcheck"]["test"][1:])

    def check_health(*names):
        for name in names:
            assert "healthcheck" not in services[name] or is_healthy(name), name

    def start(*names):
        return [machine.start(container_of(name, config)) for name in names]

    with closing(Machine({name: name for name in services}.__getitem__)) as machine:
        certificate = machine.certified(documented("openssl req"))
        subprocess.run(["bash", "-euc", certificate], cwd=root, check=True)
        first = ("registry", *services["registry"]["depends_on"])
        start(*first)
        eventually(lambda: check_health(*first))
        start("gateway")[0].wait_for("stillwatch keys create")
        assert not is_healthy("gateway")
        key = first_key("exec registry", partial(machine.execute, container_of("registry", config)))
        start(*(name for name in services if name not in first))
        eventually(lambda: check_health(*services))
        address = f"{machine.address('gateway')}:50051"
        with Client(address, key=key, ca=root / "deploy/tls/tls.crt") as client:
            for person, still in stills.items():
                client.enroll(person, still)
            assert sorted(alert.person_id for alert in screened(client, clip)[0]) == sorted(stills)
