"""Commands and servers under a wrong clock, which Debian's faketime gives them."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

from stillwatch.client import Client
from tests.support.releases import installed
from tests.support.sites import variables
from tools.processes import STILLWATCH, Process
from tools.programs import program

pytestmark = pytest.mark.system

WHOLE = {"people": 2, "alerts": 2}


def command(home, days, *arguments, stillwatch=STILLWATCH):
    """Run it with the clock that many days ahead."""
    faked = [program("faketime"), "-f", f"{days:+}d", stillwatch, *map(str, arguments), "--json"]
    done = subprocess.run(faked, env=os.environ | variables(home), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def count(home, query):
    with closing(sqlite3.connect(home / "stillwatch.db")) as db:
        return db.execute(f"SELECT count(*) FROM {query}").fetchone()[0]


def stored(home):
    return {table: count(home, table) for table in WHOLE}


def fill(home, orl, clip, days=0, **options):
    """List two people for a month, and raise an alert for each."""
    for person in ("s05", "s06"):
        (home.parent / f"{person}.pgm").write_bytes(orl[person][0].read_bytes())
    photos, expiry = home.parent.glob("*.pgm"), date.today() + timedelta(30)
    command(home, days, "enroll", *photos, "--expires", expiry, **options)
    command(home, days, "screen", clip, **options)
    assert stored(home) == WHOLE
    return home


@pytest.fixture(scope="module")
def filled(orl, clip, tmp_path_factory):
    return fill(tmp_path_factory.mktemp("filled") / "home", orl, clip)


@pytest.fixture
def home(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "home")


def test_commands_under_a_fast_clock_erase_nothing(home, orl, tmp_path):
    entries = count(home, "audit")
    command(home, 400, "status")
    command(home, 400, "backup", tmp_path / "backup")
    assert command(home, 401, "restore", tmp_path / "backup", "--replace")[0]["people"] == 2
    for days in (401, 4000):
        command(home, days, "status")
    (face,) = command(home, 0, "identify", orl["s05"][1])[0]["faces"]
    assert face["match"]["person_id"] == "s05"
    assert stored(home) == WHOLE
    assert count(home, "audit WHERE method LIKE 'Expire%'") == 0 < entries


def test_what_a_slow_clock_stamped_outlasts_its_correction(orl, clip, tmp_path):
    home = fill(tmp_path / "home", orl, clip, days=-400)
    for days in (0, 20):
        command(home, days, "status")
        assert stored(home) == WHOLE
    command(home, 31, "status")
    assert count(home, "alerts") == 0


def test_a_site_that_is_seldom_used_still_erases(home):
    command(home, 100, "status")
    assert stored(home) == WHOLE
    command(home, 200, "status")
    assert stored(home) == {"people": 0, "alerts": 0}


def test_a_server_whose_clock_is_wrong_and_jumps_erases_nothing(home, orl, tmp_path):
    def set_clock(days):
        runs = count(home, "clock_runs")
        (tmp_path / "next").write_text(f"{days:+}d")
        (tmp_path / "next").replace(offset)
        deadline = time.monotonic() + 60
        while count(home, "clock_runs") == runs:
            assert time.monotonic() < deadline
            time.sleep(0.1)

    (offset := tmp_path / "offset").write_text("+400d")
    faked = {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    server = Process([STILLWATCH, "serve"], variables(home, grpc_port=0, http_port=0) | faked)
    try:
        address = server.ready()["grpc"]
        for days in (0, 400, 0):
            set_clock(days)
        assert stored(home) == WHOLE
        with Client(address) as client:
            assert client.identify(orl["s05"][1])[0].match.person_id == "s05"
    finally:
        server.stop()


def test_a_restore_brings_back_whom_the_first_release_erased_under_a_fast_clock(
    orl, clip, tmp_path
):
    old, backup = {"stillwatch": installed("0.1.0")}, tmp_path / "backup"
    home = fill(tmp_path / "home", orl, clip, **old)
    command(home, 0, "backup", backup, **old)
    untouched = shutil.copytree(home, tmp_path / "untouched")
    command(untouched, 400, "status")
    assert stored(untouched) == WHOLE

    command(home, 400, "status", **old)
    assert count(home, "people") == 0
    assert command(home, 0, "restore", backup, "--replace")[0]["people"] == 2
    command(home, 0, "people", "remove", "s05", "--yes")
    assert command(home, 0, "restore", backup, "--replace")[0]["people_left_out"] == ["s05"]
    assert stored(home) == {"people": 1, "alerts": 1}
