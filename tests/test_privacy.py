"""Stillwatch contacts nothing that its operator did not configure, and keeps no face that it
should not.
"""

import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import numpy as np
import pytest

from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED, DECISION_REJECTED
from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest
from tests.support.passers_by import add_passers_by, rebuilt
from tests.support.sites import embedded, on_nats, run_command, screened, variables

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


def rows(home, query, *values):
    with closing(sqlite3.connect(home / "stillwatch.db")) as db:
        return db.execute(query, values).fetchall()


def traces(home, secrets):
    """How many of them are in the site's files, even in part: pages cut a long value up."""
    stored = b"".join(path.read_bytes() for path in home.iterdir())

    def pieces(secret):
        # Every JPEG begins with the same tables, and a template may be padded with zeros.
        body = secret[secret.index(b"\xff\xda") + 40 :] if b"JFIF" in secret[:20] else secret
        found = [body[at : at + 32] for at in range(0, len(body), max(len(body) // 6, 32))]
        return [piece for piece in found if len(set(piece)) > 7]

    return sum(any(piece in stored for piece in pieces(secret)) for secret in secrets)


def test_screening_strangers_stores_nothing(tmp_path, orl, clip):
    def stored():
        tables = rows(tmp_path, "SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name: rows(tmp_path, f'SELECT * FROM "{name}"') for (name,) in tables}

    def jpegs():
        return sum(path.read_bytes().count(b"JFIF") for path in tmp_path.iterdir())

    with embedded(tmp_path) as client:
        client.enroll("s22", orl["s22"][0])
        before, pictures = stored(), jpegs()
        assert screened(client, clip)[1].unknown >= 5
        client.identify(orl["s05"][0])
        assert jpegs() == pictures
    after = stored()
    logged = after.pop("audit")[len(before.pop("audit")) :]
    assert after == before
    assert len(logged) == 2
    assert all(len(str(entry)) < 300 for entry in logged)
    assert [path.name for path in tmp_path.iterdir()] == ["stillwatch.db"]


def test_erasure_leaves_no_byte_while_the_servers_run(tmp_path, orl, clip):
    words = [b"Augusta Lovelace", b"Took the silver", b"Wore a green hat"]
    with on_nats(tmp_path) as (client, _):
        client.enroll("s05", orl["s05"][0], name=words[0].decode(), reason=words[1].decode())
        client.enroll("s06", orl["s06"][0])
        alerts = {alert.person_id: alert.alert_id for alert in screened(client, clip)[0]}
        client.review_alerts([alerts["s05"]], DECISION_REJECTED, words[2].decode())
        list(
            client.add_calibration_photos(
                [AddCalibrationPhotosRequest(photo=orl["s05"][0].read_bytes())]
            )
        )

        def secrets(person):
            query = "SELECT model FROM models JOIN people USING (key) WHERE person_id = ?"
            ((template,),) = rows(tmp_path, query, person)
            face, seen = client.person(person, True).pictures[0], client.alert(alerts[person])
            return [template, face, seen.picture]

        theirs, others = [*words, *secrets("s05")], secrets("s06")
        assert traces(tmp_path, theirs) == 6
        client.remove_person("s05")
        assert (traces(tmp_path, theirs), traces(tmp_path, others)) == (0, 3)
        assert not client.identify(orl["s05"][0])[0].HasField("match")


def test_nor_do_expired_alerts_and_erased_calibration(tmp_path, orl, clip):
    with embedded(tmp_path) as client:
        client.enroll("s05", orl["s05"][0])
        seen = [client.alert(screened(client, clip)[0][0].alert_id).picture]
        add_passers_by(client, orl)
        rebuilt(client, "esvm")
        crops = [face for (face,) in rows(tmp_path, "SELECT face FROM calibration_faces LIMIT 9")]
        query = "SELECT array FROM calibration_arrays WHERE name = 'fit/negatives'"
        learned = [array[200:] for (array,) in rows(tmp_path, query)]
        assert [traces(tmp_path, each) for each in (seen, crops, learned)] == [1, 9, 1]
        client.erase_calibration()
        assert not traces(tmp_path, crops)
        rebuilt(client, "deep")
        assert not traces(tmp_path, learned)
        with embedded(tmp_path, alert_days=1e-9):
            assert not traces(tmp_path, seen)


def test_an_export_has_all_of_one_person_and_nothing_of_others(tmp_path, orl, clip):
    home, file = tmp_path / "home", tmp_path / "out.zip"
    with embedded(home) as client:
        client.enroll("s05", orl["s05"][0], name="Åda", reason="Ban")
        client.enroll("their-twin", orl["s05"][0])
        for _ in range(3):
            screened(client, clip)
        confirmed, rejected, unreviewed = (alert.alert_id for alert in client.alerts())
        client.review_alerts([confirmed], DECISION_CONFIRMED, "Seen")
        client.review_alerts([rejected], DECISION_REJECTED)
        picture, face = client.alert(confirmed).picture, client.person("s05", True).pictures[0]
        twin = {part.path: part.content for part in client.export_person("their-twin")}
    assert len(json.loads(twin["close-matches.json"])) == 3
    assert not any(b"s05" in content for content in twin.values())

    assert "nobody" in run_command(variables(home), "people", "export", "x", file).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert run_command(variables(home), "people", "export", "s05", file).returncode == 0
    assert not file.stat().st_mode & 0o077
    with zipfile.ZipFile(file) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    assert not any(b"their-twin" in content for content in held.values())
    assert json.loads(held["person.json"])["reason"] == "Ban"
    assert {name: content for name, content in held.items() if name.endswith(".jpg")} == {
        "faces/1.jpg": face,
        "faces/2.jpg": picture,
        f"alerts/confirmed/{confirmed}.jpg": picture,
        f"alerts/unreviewed-may-be-someone-else/{unreviewed}.jpg": picture,
    }
    assert json.loads(held[f"alerts/confirmed/{confirmed}.json"])["review"]["note"] == "Seen"
    assert json.loads(held[f"alerts/rejected-someone-else/{rejected}.json"])["kept_as_negative"]
    template = np.array(json.loads(held["templates/generation-1.json"])["numbers"], "<f4")
    assert (template.tobytes(),) in rows(home, "SELECT model FROM models")
    methods = [json.loads(line)["method"] for line in held["audit.jsonl"].splitlines()]
    assert methods[:2] == ["Enroll", "GetPerson"]
