"""A generation that cannot recognize people fails loudly, and the site can rebuild without it."""

import os
import shutil
import subprocess

import pytest

from stillwatch.errors import NotReadyError
from tests.recognizers.deep.test_embedder import save_arcface_style
from tests.support.passers_by import add_passers_by, rebuilt
from tests.support.releases import installed
from tests.support.sites import embedded, run_command, screened, variables
from tests.support.weak_embedder import save_weak_embedder

PASSERS_BY = slice(8, 17)


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    return save_weak_embedder(tmp_path_factory.mktemp("models") / "weak.onnx")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, orl):
    home = tmp_path_factory.mktemp("home")
    with embedded(home) as client:
        client.enroll("s05", orl["s05"][0])
        add_passers_by(client, orl, PASSERS_BY)
    return home


@pytest.fixture
def home(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "home")


@pytest.fixture
def passers_by(orl, tmp_path):
    for person, photos in list(orl.items())[PASSERS_BY]:
        (tmp_path / "passers-by" / person).mkdir(parents=True)
        for photo in photos[:5]:
            shutil.copy(photo, tmp_path / "passers-by" / person)
    return tmp_path / "passers-by"


def named(client, photo):
    return client.identify(photo)[0].match.person_id


def state(home):
    with embedded(home) as client:
        status = client.status()
    return status.active.recognizer, status.active.options, sum(status.calibration_faces.values())


@pytest.mark.parametrize("listed", [True, False])
def test_a_weak_model_is_refused_and_is_not_tried_again(home, orl, weak, listed):
    with embedded(home) as client:
        if not listed:
            client.remove_person("s05")
        with pytest.raises(NotReadyError, match=r"was refused.* only \d+% .*--recognizer deep"):
            rebuilt(client, "", {"model": weak})
        assert client.status().active.number == 1
        assert named(client, orl["s05"][1]) == ("s05" if listed else "")
        assert rebuilt(client).options == "{}"


def test_matching_the_very_photo_is_not_enough_and_a_refusal_erases_nothing(home, orl):
    with embedded(home) as client:
        stored = dict(client.status().calibration_faces)
        # Only the enrolled photo itself comes within a twentieth of the largest distance.
        with pytest.raises(NotReadyError, match="eigenfaces generation was refused"):
            rebuilt(client, "eigenfaces", {"tcpara": 20, "most_faces": 30})
        assert client.status().calibration_faces == stored


@pytest.mark.system
def test_naming_the_default_recognizer_leaves_a_custom_model(home, models, orl, tmp_path):
    custom = {"model": save_arcface_style(models, tmp_path / "custom.onnx")}
    with embedded(home) as client:
        add_passers_by(client, orl, slice(17, 36))
        rebuilt(client, "", custom)
    stored = state(home)[2]

    def left_by(*command, **settings):
        copy = shutil.copytree(home, tmp_path / str(len(list(tmp_path.iterdir()))))
        done = run_command(variables(copy, **settings), *command)
        recognizer, options, faces = state(copy)
        assert recognizer == "deep"
        return done.returncode, "custom.onnx" in options, faces

    assert left_by("rebuild", "--recognizer", "deep") == (0, False, stored)
    assert left_by("rebuild", "--recognizer", "deep", calibration_days=1e-9) == (0, False, 0)
    assert left_by("calibrate", "--erase", "--recognizer", "deep") == (0, False, 0)
    # The custom model cannot do without the faces, so they stay.
    assert left_by("calibrate", "--erase") == (1, True, stored)
    # A setting that merely names the site's recognizer does not reset its options.
    assert left_by("rebuild", recognizer="deep")[:2] == (0, True)


@pytest.mark.system
def test_a_calibration_is_replaced_only_by_one_that_works(home, orl, passers_by, weak):
    site, before = variables(home), state(home)
    for failing in (
        [passers_by, "--recognizer", "magic"],
        [passers_by, "--option", f"model={weak}"],
        [next(passers_by.iterdir())],
    ):
        done = run_command(site, "calibrate", "--erase", *failing)
        assert (done.returncode, state(home)) == (1, before)
        assert "nothing was erased" in done.stderr
    shutil.rmtree(next(passers_by.iterdir()))
    assert run_command(site, "calibrate", "--erase", passers_by).returncode == 0
    assert state(home)[2] == before[2] - 5


def run_first_release(home, *arguments):
    command = [installed("0.1.0"), *map(str, arguments)]
    subprocess.run(command, env=os.environ | variables(home), check=True, cwd="/")


@pytest.mark.system
def test_a_site_that_0_1_0_left_blind_says_so_and_has_a_way_back(
    tmp_path, orl, clip, passers_by, weak
):
    home = tmp_path / "home"
    run_first_release(home, "enroll", orl["s05"][0], "--id", "s05")
    run_first_release(home, "calibrate", passers_by, "--option", f"model={weak}")
    with embedded(home, calibration_days=1e-9) as client:
        for search in (lambda: client.identify(orl["s05"][1]), lambda: screened(client, clip)):
            with pytest.raises(NotReadyError, match="rebuild --recognizer deep"):
                search()
        rebuilt(client, "deep")
        assert named(client, orl["s05"][1]) == "s05"
