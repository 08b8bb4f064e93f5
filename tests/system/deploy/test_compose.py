"""The compose file as Compose reads it, with each container run as a local process."""

import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from stillwatch.client import Client
from tests.support.containers import Container, Machine
from tests.support.kubernetes import ROOT, documented, eventually
from tests.support.sites import screened
from tools.programs import program

pytestmark = pytest.mark.system


def read_compose(root):
    command = [program("docker-compose"), "--file=deploy/compose.yaml", "config", "--format=json"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


@pytest.fixture
def root(tmp_path):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy", ignore=shutil.ignore_patterns("*.env"))
    return tmp_path


@pytest.fixture
def services(root):
    subprocess.run(["bash", "-euc", documented("> deploy/.env")], cwd=root, check=True)
    done = read_compose(root)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def container_of(name, service):
    volumes = {mount.partition(":")[0]: {} for mount in service.get("tmpfs", [])}
    for volume in service.get("volumes", []):
        target = Path(volume["target"])
        if volume["type"] == "bind":
            volumes[str(target.parent)] = {target.name: Path(volume["source"]).read_text()}
        else:
            volumes[str(target)] = {}
    return Container(
        name, service["image"], service["command"] or [], service["environment"], volumes
    )


def test_it_refuses_to_start_without_passwords(root):
    done = read_compose(root)
    assert done.returncode
    assert "_PASSWORD is missing a value" in done.stderr


def test_only_the_gateway_is_published_and_only_on_loopback(services):
    published = [
        (name, port["host_ip"]) for name, s in services.items() for port in s.get("ports", [])
    ]
    assert published == [("gateway", "127.0.0.1")]
    assert all(each["read_only"] and each["cap_drop"] == ["ALL"] for each in services.values())


def test_its_containers_enroll_and_screen(services, stills, clip):
    def check_health():
        for name, service in services.items():
            if "healthcheck" in service:
                assert machine.succeeds(name, service["healthcheck"]["test"][1:]), name

    with closing(Machine({name: name for name in services}.__getitem__)) as machine:
        assert not machine.succeeds("gateway", services["gateway"]["healthcheck"]["test"][1:])
        for name, service in services.items():
            machine.start(container_of(name, service))
        eventually(check_health)
        with Client(
            f"{machine.address('gateway')}:{services['gateway']['ports'][0]['target']}"
        ) as client:
            for person, still in stills.items():
                client.enroll(person, still)
            assert sorted(alert.person_id for alert in screened(client, clip)[0]) == sorted(stills)
