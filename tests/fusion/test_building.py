"""Calibration, changes of recognizer, and the published methods through the services."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from stillwatch.errors import InvalidInputError, NotReadyError, UnavailableError
from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest
from tests.support.passers_by import add_passers_by, rebuilt
from tests.support.sites import embedded, on_nats, screened
from tools.clips import compose_clip

LISTED = ("s05", "s06")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, orl):
    home = tmp_path_factory.mktemp("home")
    with embedded(home) as client:
        for person in LISTED:
            client.enroll(person, orl[person][0])
        add_passers_by(client, orl)
    return home


@pytest.fixture
def home(prepared, tmp_path):
    """A copy of a stopped `deep` site, with calibration faces stored."""
    return shutil.copytree(prepared, tmp_path / "home")


def named(client, photo):
    return client.identify(photo)[0].match.person_id


def test_a_method_without_calibration_names_the_command(tmp_path, orl, clip):
    with embedded(tmp_path, recognizer="eigenfaces") as client:
        for call in (
            lambda: client.enroll("s05", orl["s05"][0]),
            lambda: client.identify(orl["s05"][0]),
            lambda: screened(client, clip),
            lambda: rebuilt(client),
        ):
            with pytest.raises(NotReadyError, match="stillwatch calibrate"):
                call()


@pytest.mark.parametrize("recognizer", ["esvm", "gabor", "eigenfaces"])
def test_each_method_does_the_same_embedded_and_on_nats(home, orl, recognizer, tmp_path):
    compose_clip([orl["s12"][:1], orl["s10"][:1], orl["s16"][:1]], tmp_path / "clip.mp4")
    compose_clip([orl["s10"][:1]], tmp_path / "walk.mp4")

    def work(client):
        client.enroll_video(Enrollee(person_id="s10"), tmp_path / "walk.mp4")
        faces = [client.identify(orl[each][0])[0] for each in (*LISTED, "s10", "s12")]
        assert [face.match.person_id for face in faces] == [*LISTED, "s10", ""]
        assert client.verify("s05", orl["s05"][0]).HasField("match")
        assert not client.verify("s05", orl["s06"][0]).HasField("match")
        assert not client.compare(orl["s05"][0], orl["s06"][0]).HasField("match")
        alerts, summary = screened(client, tmp_path / "clip.mp4")
        assert ([alert.person_id for alert in alerts], summary.unknown) == (["s10"], 2)
        client.remove_person("s10")
        return [face.score for face in faces]

    with embedded(home) as client:
        generation = rebuilt(client, recognizer)
        assert (generation.recognizer, generation.number) == (recognizer, 2)
        scores = work(client)
    with on_nats(home) as (client, cluster):
        remote = work(client)
        # Each site fitted s10 itself, to its solver's tolerance.
        assert remote == pytest.approx(scores, abs=1e-3)
        if recognizer == "gabor":
            cluster.processes.pop("encoder").stop()
            cluster.start("encoder-a", {"STILLWATCH_CHANNELS": "gabor.0-19"}).ready()
            with pytest.raises(UnavailableError, match=r"gabor\.20"):
                client.identify(orl["s05"][0])
            cluster.start("encoder-b", {"STILLWATCH_CHANNELS": "gabor.20-39"}).ready()
            assert work(client) == remote


def test_faces_of_listed_people_are_left_out_of_calibration(home, orl):
    with embedded(home) as client:
        strangers = client.status().calibration_faces[""]
        assert add_passers_by(client, orl, slice(0, 3)) == 15
        # Of these three, s10 alone is not listed.
        assert strangers - 5 < rebuilt(client).calibration_faces <= strangers + 5
        # They are erased too, or they would outlast those people's own erasure.
        assert client.status().calibration_faces[""] <= strangers + 5
        client.enroll("s10", orl["s10"][9])
        assert named(client, orl["s10"][0]) == "s10"
        assert rebuilt(client).calibration_faces <= strangers


def test_calibration_from_a_video_is_kept_by_camera_and_can_be_erased(home, clip):
    with embedded(home) as client:
        taken = client.add_calibration_video(clip, "door")
        assert client.status().calibration_faces["door"] == taken >= 15
        assert client.erase_calibration("door") == taken
        assert rebuilt(client).calibration_faces
        client.erase_calibration()
        assert rebuilt(client).calibration_faces == 0
    with closing(sqlite3.connect(home / "stillwatch.db")) as db:
        for table in ("calibration_faces", "calibration_arrays"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_only_the_faces_that_were_read_are_kept_and_only_for_a_while(home, orl):
    with embedded(home) as client:
        assert client.status().calibration_faces[""] > 60
        assert rebuilt(client, "eigenfaces", {"most_faces": 60}).calibration_faces == 60
        assert client.status().calibration_faces == {"": 60}
    with embedded(home, calibration_days=1e-9) as client:
        assert not client.status().calibration_faces
        client.enroll("s10", orl["s10"][0])
        assert named(client, orl["s10"][0]) == "s10"
        with pytest.raises(NotReadyError, match="have expired"):
            rebuilt(client, "deep")
        client.erase_calibration()
        assert rebuilt(client, "deep").calibration_faces == 0


def test_a_rebuild_passes_over_people_with_no_face_and_refits_those_who_left(home, orl):
    with embedded(home) as client:
        client.enroll_without_photo(Enrollee(person_id="s10"), "no face")
        client.unlist_person("s06")
        rebuilt(client, "eigenfaces")
        assert [named(client, orl[each][0]) for each in LISTED] == ["s05", ""]
        client.reinstate_person("s06")
        client.enroll("s10", orl["s10"][0])
        assert [named(client, orl[each][0]) for each in ("s06", "s10")] == ["s06", "s10"]


def test_a_failed_rebuild_leaves_the_site_as_it_was(home, orl):
    with embedded(home) as client:
        with pytest.raises(InvalidInputError, match="no recognizer named"):
            rebuilt(client, "magic")
        with pytest.raises(InvalidInputError, match="bad option for esvm"):
            rebuilt(client, "esvm", {"scheme": 9})
        client.erase_calibration()
        add_passers_by(client, orl, slice(8, 9))
        with pytest.raises(InvalidInputError, match="calibrat"):
            rebuilt(client, "esvm")
        assert client.status().active.recognizer == "deep"
        assert named(client, orl["s05"][1]) == "s05"


@pytest.mark.system
def test_a_killed_rebuild_resumes_while_the_site_goes_on_and_takes_in_its_changes(home, orl):
    with on_nats(home) as (client, cluster):
        photo = orl["s11"][0].read_bytes()
        many = (EnrollRequest(person=Enrollee(person_id=str(n)), photo=photo) for n in range(100))
        list(client.enroll_many(many))
        reports = (report.generation for report in client.rebuild("esvm"))
        next(each for each in reports if each.step == "fitting people" and each.share_done)
        reports.close()
        cluster.processes["fusion"].popen.kill()
        cluster.processes["fusion"].stop()
        stopped = client.status()
        assert (stopped.active.recognizer, stopped.building.recognizer) == ("deep", "esvm")
        cluster.start("fusion").ready()
        client.enroll("s10", orl["s10"][0])
        client.remove_person("s06")
        client.enroll("s05", orl["s12"][0], replace=True)

        for report in client.rebuild():
            assert report.generation.number == stopped.building.number
            assert report.generation.step in ("fitting people", "")
            assert named(client, orl["s10"][0]) == "s10"
        assert client.status().active.recognizer == "esvm"
        found = [named(client, orl[each][0]) for each in ("s05", "s06", "s10", "s12")]
        assert found == ["", "", "s10", "s05"]
