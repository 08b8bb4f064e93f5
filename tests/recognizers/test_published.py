"""The published methods work at their default thresholds with no model files at all."""

import numpy as np
import pytest

from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, fit_person, search_and_decide
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.models import Models
from tests.support.resources import faces_in

METHODS = ("esvm", "gabor", "eigenfaces")
ENROLLED_FRAME, NEARBY_FRAME = 10, 12
GROUPINGS = {
    "by person": lambda person, frame: person,
    "each face alone": lambda person, frame: f"{person}/{frame}",
    "all in one": lambda person, frame: "",
}


@pytest.fixture(scope="module")
def no_models(tmp_path_factory):
    return Models(tmp_path_factory.mktemp("no-models"))


@pytest.fixture(scope="module")
def faces95(data, no_models):
    """Each person's 20 frames, as the cascade finds them."""
    cascade = load_detector("cascade", no_models)
    return {
        folder.name: [faces_in(cascade, path)[0] for path in sorted(folder.iterdir())]
        for folder in sorted((data / "faces95").iterdir())
    }


@pytest.mark.parametrize(("seed", "grouping"), list(enumerate(GROUPINGS)))
@pytest.mark.parametrize("method", METHODS)
def test_one_frame_names_a_person_and_strangers_are_rejected(
    faces95, no_models, method, seed, grouping
):
    order = np.random.default_rng(seed).permutation(list(faces95)).tolist()
    cohort, listed, impostors = order[:20], order[20:32], order[32:]
    site = [
        CalibrationFace(face, GROUPINGS[grouping](person, frame))
        for person in cohort
        for frame, face in enumerate(faces95[person])
    ]
    kind = recognizer_class(method)
    recognizer = kind({}, no_models, kind({}, no_models).calibrate(site, lambda share: None))
    gallery = Gallery(recognizer)
    for person in listed:
        gallery.put(person, fit_person(recognizer, [faces95[person][ENROLLED_FRAME]]))

    def name(person):
        faces, photo = [faces95[person][NEARBY_FRAME]], Conditions(photo=True, final=True)
        matches = search_and_decide(
            recognizer, gallery, {}, faces, encode(recognizer, faces), photo
        ).matches
        return matches[0].person_id if matches else None

    assert sum(name(person) == person for person in listed) >= 10
    assert sum(name(person) is None for person in impostors) >= 0.9 * len(impostors)
    assert not any(no_models.folder.iterdir())
