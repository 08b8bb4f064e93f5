"""The rate holds on the smallest calibrations, in draws whose own tail comes out too narrow."""

import json
import os
import subprocess

import numpy as np
import pytest

from stillwatch.vision.detectors.detector import load_detector
from tests.support.calibrated import as_calibration_faces, calibrated, decided, gallery_of
from tests.support.releases import installed
from tests.support.resources import faces_in
from tests.support.sites import embedded, variables

LISTED, TESTED = 16, 40


def draw(data, seed):
    """Photos of eight people of faces95 to calibrate on, and of others to test on."""
    people = [sorted(each.iterdir())[2::4] for each in sorted((data / "faces95").iterdir())]
    order = np.random.default_rng([seed, 8]).permutation(len(people))
    return [people[at] for at in order[:8]], [people[at] for at in order[8:][:TESTED]]


@pytest.mark.parametrize(("name", "seed", "found"), [("esvm", 0, 0.6), ("eigenfaces", 4, 0.4)])
def test_strangers_are_not_flagged_and_the_listed_are_still_found(data, models, name, seed, found):
    detector = load_detector("yunet", models)
    cohort, tested = (
        [[faces_in(detector, photo)[0] for photo in own] for own in part]
        for part in draw(data, seed)
    )
    recognizer = calibrated(name, as_calibration_faces(cohort))
    gallery = gallery_of(recognizer, {str(at): tested[at][:1] for at in range(LISTED)})
    named = [
        (str(at), [match.person_id for match in decided(recognizer, gallery, [face]).matches])
        for at, own in enumerate(tested)
        for face in own[1:]
    ]
    assert np.mean([bool(set(names) - {own}) for own, names in named]) <= 0.02
    assert sum(own in names for own, names in named) >= found * 4 * LISTED


WRITE_SITE = """
import json, sys
from pathlib import Path
from stillwatch.cli.hosting.assembly import embedded_site
from stillwatch.client import Client
from stillwatch.settings import read_settings
from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest as Photo

passers, stills = json.load(sys.stdin)
# The groups' names decide which people are held out together, and these give a narrow tail.
photos = [
    Photo(photo=Path(path).read_bytes(), group=f"d{at}")
    for at, own in enumerate(passers)
    for path in own
]
with embedded_site(read_settings()) as address, Client(address) as client:
    list(client.add_calibration_photos(photos))
    list(client.rebuild("esvm"))
    for at, still in enumerate(stills):
        client.enroll(str(at), Path(still))
"""


@pytest.mark.system
def test_a_small_calibration_that_0_1_0_stored_holds_the_rate_too(data, tmp_path):
    cohort, tested = draw(data, 0)
    subprocess.run(
        [installed("0.1.0").with_name("python"), "-c", WRITE_SITE],
        input=json.dumps([cohort, [own[0] for own in tested[:LISTED]]], default=str).encode(),
        env=os.environ | variables(tmp_path / "home"),
        check=True,
        cwd="/",
    )
    with embedded(tmp_path / "home") as client:
        named = [
            (at, client.identify(photo)[0].match.person_id)
            for at, own in enumerate(tested)
            for photo in own[1:]
        ]
    assert np.mean([name != "" for at, name in named if at >= LISTED]) <= 0.02
    assert np.mean([name == str(at) for at, name in named if at < LISTED]) >= 0.6
