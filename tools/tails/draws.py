"""Calibrating on a few people of a data set, and scoring other people of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.holdout import thinned
from stillwatch.arrays import Floats
from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.loading import load_dataset
from stillwatch.matching import local
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.tail import Tail
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.models import Models
from tools import splits

FITTED_SETS = ("orl", "faces95", "bfw, fitted")
REPORTED_SETS = ("london", "chokepoint", "bfw")

MAX_FACES = 5
"""How many faces of each person to use. The first is the one to enroll."""

MIN_TESTED, MAX_TESTED = 12, 40
"""How many people outside the calibration are tested."""

MAX_LISTED = 16

FacesByPerson = Sequence[Sequence[Face]]


@dataclass(frozen=True)
class Draw:
    """One calibration, and the scores of people whom it has not seen."""

    tail: Tail
    """As fitted to the calibration alone."""
    scores: Floats
    """(probes, listed), on the tail's scale."""
    genuine: NDArray[np.bool_]
    """(probes, listed): the probe is of that person."""

    def errors(self, prior_spread: float) -> tuple[float, float]:
        """FPIR and FNIR at the default rate. A listed person is an impostor to the others."""
        conditions = Conditions(self.scores.shape[1], photo=True)
        matched = self.scores >= self.tail.widened(prior_spread).threshold(conditions)
        return (matched & ~self.genuine).any(axis=1).mean(), 1 - matched[self.genuine].mean()


def load_people(data: Path, name: str, models: Models) -> FacesByPerson:
    faces = FaceCache(load_detector("yunet", models), "photo")
    found = [faces.of(faces.with_faces(shots)) for shots in _shots(data, name, faces)]
    return [own for own in found if len(own) > 1]


def draw(name: str, everyone: FacesByPerson, size: int, seed: int, models: Models) -> Draw | None:
    """Calibrate and score. Return None if there are too few people, or calibration refuses them.

    With an odd seed the calibration is not told which faces are of one person.
    """
    order = np.random.default_rng([seed, size]).permutation(len(everyone))
    cohort, tested = ([everyone[at] for at in part] for part in np.split(order, [size]))
    if len(tested := tested[:MAX_TESTED]) < MIN_TESTED:
        return None
    faces = [
        CalibrationFace(face, "" if seed % 2 else str(at))
        for at, own in enumerate(cohort)
        for face in own
    ]
    kind = recognizer_class(name)
    try:
        calibration = kind({}, models).calibrate(faces, lambda share: None)
    except InvalidInputError:
        return None
    recognizer = kind({}, models, calibration)
    enrolled = np.array([local.fit_person(recognizer, own[:1]) for own in tested[:MAX_LISTED]])
    probes = local.encode(recognizer, [face for own in tested for face in own[1:]])
    owners = np.repeat(np.arange(len(tested)), [len(own) - 1 for own in tested])
    return Draw(
        Tail.from_arrays(calibration),
        np.asarray(recognizer.to_tail_scale(recognizer.score(enrolled, probes, ""))),
        owners[:, None] == np.arange(len(enrolled)),
    )


def _shots(data: Path, name: str, faces: FaceCache) -> Iterator[list[Shot]]:
    if name == "chokepoint":
        crowd = load_dataset(data / "chokepoint/crowd.mp4")
        walks = {person: thinned(crowd.probes(person), MAX_FACES - 1) for person in crowd.people}
        # All at once, so that the video is decoded once.
        faces.with_faces(shot for walk in walks.values() for shot in walk)
        for person, walk in walks.items():
            if still := crowd.still(person):
                yield [still, *walk]
        return
    if name == "london":
        stills = sorted((data / "london/neutral").iterdir())
        photos = [[still, data / "london/smiling" / still.name] for still in stills]
    elif name.startswith("bfw"):
        groups = splits.bfw(data, fitting=name in FITTED_SETS)
        photos = [own for group in groups.values() for own in group]
    else:
        photos = [sorted(each.iterdir()) for each in sorted((data / name).glob("*/"))]
    for own in photos:
        yield [Shot(str(own[0]), path) for path in thinned(own, MAX_FACES)]
