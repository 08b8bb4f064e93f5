"""The rate holds on the smallest calibrations, in draws whose own tail comes out too narrow."""

import shutil

import numpy as np
import pytest

from stillwatch.vision.detectors.detector import load_detector
from tests.support.calibrated import calibrated, gallery_of, judged, passing
from tests.support.first_release import run_first_release
from tests.support.resources import faces_in
from tests.support.sites import embedded

LISTED, TESTED = 16, 40


def draw(data, seed):
    """Photos of eight people of faces95 to calibrate on, and of others to test on."""
    people = [sorted(each.iterdir())[2::4] for each in sorted((data / "faces95").iterdir())]
    order = np.random.default_rng([seed, 8]).permutation(len(people))
    return [people[at] for at in order[:8]], [people[at] for at in order[8:][:TESTED]]


@pytest.mark.parametrize(("name", "seed"), [("esvm", 0), ("eigenfaces", 4)])
def test_strangers_are_not_flagged_and_the_listed_are_still_found(data, models, name, seed):
    detector = load_detector("yunet", models)
    passers, tested = (
        [[faces_in(detector, photo)[0] for photo in own] for own in part]
        for part in draw(data, seed)
    )
    recognizer = calibrated(name, passing(passers))
    gallery = gallery_of(recognizer, {str(at): tested[at][:1] for at in range(LISTED)})
    named = [
        (str(at), [match.person_id for match in judged(recognizer, gallery, [face]).matches])
        for at, own in enumerate(tested)
        for face in own[1:]
    ]
    assert np.mean([bool(set(names) - {own}) for own, names in named]) <= 0.02
    assert sum(own in names for own, names in named) >= 0.6 * 4 * LISTED


@pytest.mark.system
def test_a_small_calibration_that_0_1_0_stored_holds_the_rate_too(data, tmp_path):
    passers, tested = draw(data, 0)
    for folder, people in {
        "passers": passers,
        "listed": [own[:1] for own in tested[:LISTED]],
    }.items():
        for at, photos in enumerate(people):
            (tmp_path / folder / str(at)).mkdir(parents=True)
            for photo in photos:
                shutil.copy(photo, tmp_path / folder / str(at))
    run_first_release(tmp_path / "home", "calibrate", tmp_path / "passers", "--recognizer", "esvm")
    run_first_release(tmp_path / "home", "enroll", tmp_path / "listed")
    with embedded(tmp_path / "home") as client:
        named = [
            (at, client.identify(photo)[0].match.person_id)
            for at, own in enumerate(tested)
            for photo in own[1:]
        ]
    assert np.mean([name != "" for at, name in named if at >= LISTED]) <= 0.02
    assert np.mean([name == str(at) for at, name in named if at < LISTED]) >= 0.6
