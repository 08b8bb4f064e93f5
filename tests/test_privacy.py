"""Stillwatch contacts nothing that its operator did not configure, and keeps no stranger."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.sites import embedded, run_command, screened, variables

# Python runs this at start-up, in child processes too. It notes each attempt, and stops it.
TRIPWIRE = """
import os, sys

def trip(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        with open(os.environ["ATTEMPTS"], "a") as file:
            print(event, arguments, file=file)
        raise OSError("no network in this test")

sys.addaudithook(trip)
"""


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """The variables of a new user whose network attempts go to the file in ATTEMPTS."""
    (tmp_path / "sitecustomize.py").write_text(TRIPWIRE)
    (tmp_path / "attempts").touch()
    # OpenVINO keeps quiet on build machines.
    for name in ("CI", "TF_BUILD", "JENKINS_URL", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    paths = {"PYTHONPATH": tmp_path, "HOME": tmp_path, "ATTEMPTS": tmp_path / "attempts"}
    return {name: str(path) for name, path in paths.items()}


def test_the_tripwire_catches_openvino_left_to_itself(watched, tmp_path):
    subprocess.run([sys.executable, "-c", "import openvino"], env=os.environ | watched, check=True)
    assert (tmp_path / "attempts").read_text()


def test_enrolling_and_screening_attempt_no_connection(watched, tmp_path, orl, clip):
    site = variables(tmp_path / "site") | watched
    assert run_command(site, "enroll", orl["s05"][0]).returncode == 0
    assert run_command(site, "screen", clip).stdout.count("ALERT") == 1
    assert not (tmp_path / "attempts").read_text()
    assert not (tmp_path / "intel").exists()


def test_screening_strangers_stores_nothing(tmp_path, orl, clip):
    def stored():
        with closing(sqlite3.connect(tmp_path / "stillwatch.db")) as db:
            return list(db.iterdump())

    with embedded(tmp_path) as client:
        client.enroll("s22", orl["s22"][0])
        before = stored()
        assert screened(client, clip)[1].unknown >= 5
        client.identify(orl["s05"][0])
    assert stored() == before
    assert [path.name for path in tmp_path.iterdir()] == ["stillwatch.db"]
