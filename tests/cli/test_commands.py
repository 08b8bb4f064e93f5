"""The installed command, as a script would call it."""

import math
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from stillwatch.vision.media.video import Video
from stillwatch.vision.models import SFACE, YUNET
from tests.support.sites import run_command, variables
from tools.processes import STILLWATCH, Process


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The variables that point a command at a running `stillwatch serve`."""
    ports = {"grpc_port": 0, "http_port": 0}
    process = Process([STILLWATCH, "serve"], variables(tmp_path_factory.mktemp("home"), **ports))
    yield {"STILLWATCH_SERVER": process.ready()["grpc"]}
    assert process.stop() == 0


@pytest.fixture(scope="module")
def site(server, orl):
    assert (
        run_command(server, "enroll", orl["s05"][0], "--id", "s05", "--name", "[b]Five").returncode
        == 0
    )
    assert (
        run_command(server, "enroll", orl["s06"][0], "--id", "s06", "--list", "vip").returncode == 0
    )
    return server


def test_a_folder_enrolls_by_stem_and_sub_folder_and_a_bad_file_fails_alone(orl, tmp_path):
    folder, site = tmp_path / "photos", variables(tmp_path / "home")
    (folder / "bob").mkdir(parents=True)
    shutil.copy(orl["s05"][0], folder / "Zoë 김.pgm")
    for photo in orl["s06"][:2]:
        shutil.copy(photo, folder / "bob")
    for stray in (".DS_Store", "Thumbs.db", "broken.jpg"):
        (folder / stray).write_text("x")

    done = run_command(site, "enroll", folder, tmp_path / "missing.jpg")
    assert done.returncode == 1
    assert "2 new people; 1 updated, 0 unchanged, 2 refused" in done.stdout
    assert "broken.jpg: the file is not a photo" in done.stderr
    assert "0 new people; 0 updated, 3 unchanged" in run_command(site, "enroll", folder).stdout
    people = run_command(site, "people", "list", "--json").objects
    assert {each["person_id"]: each["face_count"] for each in people} == {"Zoë 김": 1, "bob": 2}
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "home").glob("**/*"))


def test_a_manifest_enrolls_and_replace_keeps_all_of_a_persons_new_photos(server, orl, tmp_path):
    (tmp_path / "bad.jpg").write_text("x")
    rows = ["ID;Photo;Name;Lists", *(f"m;{p};=Em;a" for p in ["bad.jpg", *orl["s10"][1:3]])]
    (tmp_path / "people.csv").write_text("\r\n".join(rows), "utf-8-sig")
    run_command(server, "enroll", orl["s10"][0], "--id", "m")
    done = run_command(server, "enroll", tmp_path / "people.csv", "--replace", "--json")
    assert done.objects[0]["source"].endswith("people.csv, line 2")
    assert (
        done.objects[-1]["person"] | {"name": "=Em", "face_count": 2} == done.objects[-1]["person"]
    )
    assert run_command(server, "people", "remove", "m", stdin="n\n").returncode == 1
    assert run_command(server, "people", "remove", "m", "--yes").returncode == 0
    assert "nobody is enrolled as 'm'" in run_command(server, "people", "show", "m").stderr


def test_identify_prints_a_line_for_each_photo_as_it_was_named(site, orl):
    odd = f"{orl['s05'][1].parent}/./{orl['s05'][1].name}"
    done = run_command(site, "--json", "identify", odd, "missing.jpg", orl["s12"][0])
    known, missing, unknown = done.objects
    assert done.returncode == 1
    assert known["source"] == odd
    assert known["faces"][0]["match"]["person_id"] == "s05"
    assert known["faces"][0]["match"]["score"] > 0.5
    assert set(known["faces"][0]["box"]) == {"x", "y", "width", "height"}
    assert set(missing) == {"source", "error"}
    assert "match" not in unknown["faces"][0]
    assert "s05 ([b]Five), score" in run_command(site, "identify", odd).stdout


def test_verify_and_compare_say_match_or_not(site, orl):
    assert "matches s05" in run_command(site, "verify", "s05", orl["s05"][1]).stdout
    assert "does not match" in run_command(site, "verify", "s05", orl["s06"][1]).stdout
    assert "match" in run_command(site, "compare", *orl["s12"][:2], "--json").objects[0]
    assert run_command(site, "compare", orl["s12"][0], orl["s16"][0]).stdout.startswith("no match")


def test_screen_prints_alerts_explains_itself_and_annotates(site, clip, tmp_path):
    watcher = Process([STILLWATCH, "alerts", "watch", "--person", "s06"], site)
    watcher.wait_for("Watching")
    done = run_command(site, "screen", clip, "--json", "--annotate", tmp_path / "out.mp4")
    assert "ALERT s06 in door.mp4" in watcher.wait_for("ALERT")
    watcher.stop()
    assert done.returncode == 0
    assert [each["person_id"] for each in done.objects] == ["s05", "s06"]
    assert all(
        text in done.stderr for text in ("2 people listed", "unknown, 2 matched", "too poor")
    )
    assert run_command(site, "alerts", "--json").objects == done.objects[::-1]

    frames = [frame.image.astype(int) for frame in Video(tmp_path / "out.mp4", math.inf)]
    assert len(frames) == len(list(Video(clip, math.inf)))
    red = [np.sum(image[..., 2] - image[..., 0] > 100) for image in frames]
    assert red[0] == 0 < min(red[each["frame"]] for each in done.objects)
    assert "overwrite" in run_command(site, "screen", clip, "--annotate", clip).stderr


def test_lists_and_status(site):
    vip = {"watchlist_id": "vip", "person_count": 1, "no_photo_count": 0, "left_count": 0}
    assert vip in run_command(site, "lists", "--json").objects
    assert "still has people" in run_command(site, "lists", "delete", "vip").stderr
    assert "at most 0.3% of strangers" in run_command(site, "status").stdout


def test_missing_model_files_are_named_and_nothing_switches_by_itself(orl, tmp_path):
    site = variables(tmp_path / "home", models=tmp_path / "models") | {"HF_HUB_OFFLINE": "1"}
    done = run_command(site, "enroll", orl["s05"][0])
    assert done.returncode == 1
    assert all(text in done.stderr for text in (YUNET.name, SFACE.name, str(tmp_path / "models")))
    other = run_command(site | {"STILLWATCH_RECOGNIZER": "esvm"}, "status", "--json")
    assert other.objects[0]["active"]["recognizer"] == "deep"
    assert "stillwatch rebuild --recognizer esvm" in other.stderr


def test_serve_says_what_it_lacks(server, tmp_path):
    assert "STILLWATCH_NATS_URL" in run_command(variables(tmp_path), "serve", "encoder").stderr
    taken = variables(tmp_path, grpc_port=server["STILLWATCH_SERVER"].rpartition(":")[2])
    assert "cannot listen" in run_command(taken, "serve").stderr


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", STILLWATCH, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "grpc", "cv2", "pydantic", "sqlalchemy", "rich"}
