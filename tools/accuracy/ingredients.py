"""`deep` with one ingredient left out, or with one that it does without put in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions, Decision, Ranking
from stillwatch.recognizers.deep import evidence, strangers, views
from stillwatch.recognizers.deep.population import Population, built_in, unit
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.vision.face import Face
from stillwatch.vision.quality import detail
from tools.accuracy.crowd import Crowd, Tally
from tools.accuracy.footage import HARDER

UNCENTERED_SHIFT = 0.05
"""About how much higher strangers score without centering."""

COHORT = range(1501, 1901)
NEAREST_OF_COHORT = 30


class Uncentered(Deep):
    @cached_property
    def population(self) -> Population:
        whole = built_in()
        nothing = 0 * whole.template_center
        return replace(
            whole,
            template_center=nothing,
            centers=0 * whole.centers,
            tails=whole.tails + UNCENTERED_SHIFT,
        )


class Unpooled(Deep):
    """Each face is judged as a photo of its own."""

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        return super().observe({}, faces, features, conditions)

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> Decision:
        return super().decide(evidence, rankings, replace(conditions, photo=True))


class OneLastLook(Deep):
    sampling = replace(Deep.sampling, last_looks=1)


class ChosenBySize(Deep):
    """A near template and a far one, of which a probe meets one."""

    def fit(self, features: Arrays) -> Floats:
        near, far = features["sface"] - self.population.template_center
        return np.concatenate([unit(near + 0.25 * far), unit(near + far)])

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        evidence, probes = super().observe(evidence, faces, features, conditions)
        is_near = faces[-1].box.width >= 48 and detail(faces[-1]) >= 20
        return evidence, {
            "probes": np.hstack([probes["probes"] * is_near, probes["probes"] * (not is_near)])
        }


class CohortNormalized(Deep):
    """Each person's scores are scaled by how high their nearest strangers in a cohort score."""

    def __init__(self, crowd: Crowd, cohort: Floats) -> None:
        super().__init__({}, crowd.deep.models)
        self._scales: dict[bytes, float] = {}
        # Scaled against the whole list, every still would gain for not being from LFW, as the
        # cohort is; and the stills are just the people to be found.
        for source in ("ID", "p"):
            people = [each for person, each in crowd.enrolled.items() if person.startswith(source)]
            scores = np.array([crowd.deep.fit(each) for each in people]) @ cohort.T
            nearest = np.sort(scores)[:, -NEAREST_OF_COHORT:].mean(axis=1)
            keys = (each["sface"].tobytes() for each in people)
            self._scales.update(zip(keys, (nearest.mean() / nearest).tolist(), strict=True))

    def fit(self, features: Arrays) -> Floats:
        return super().fit(features) * np.float32(self._scales[features["sface"].tobytes()])


def variants(crowd: Crowd, data: Path) -> Iterator[tuple[str, Tally]]:
    """Each variant's tally over the harder versions."""
    models = crowd.deep.models

    def pooled(recognizer: Deep) -> Tally:
        return sum((crowd.screen(version, recognizer) for version in HARDER), Tally())

    yield "deep", pooled(crowd.deep)
    yield "without centering", pooled(Uncentered({}, models))
    yield "without pooling: the best face alone", pooled(Unpooled({}, models))
    yield "without more looks at poor tracks", pooled(OneLastLook({}, models))
    for name, module, constant, value in (
        ("without weighing faces by strength", evidence, "WEIGHT_POWER", 0),
        ("without the far view", views, "FAR_WEIGHT", 0),
        ("without the check that faces agree", evidence, "AGREEMENT", (-2, -2)),
        ("without the runners-up", strangers, "MOST_CROWDING", 0),
    ):
        with patch.object(module, constant, value):
            tally = pooled(crowd.deep)
        yield name, tally
    yield "with near and far templates, chosen by size", pooled(ChosenBySize({}, models))
    cohort = [crowd.views(data / f"lfw/p{n}/1.jpg")["sface"][0] for n in COHORT]
    normalized = CohortNormalized(crowd, unit(built_in().centered(np.array(cohort))))
    yield "with per-person cohort normalization", pooled(normalized)
    yield "with calibration on the other 12 walkers", sum(_calibrated(crowd), Tally())


def _calibrated(crowd: Crowd) -> Iterator[Tally]:
    halves = crowd.labels.walkers[:12], crowd.labels.walkers[12:]
    for version in HARDER:
        for learned, tested in (halves, halves[::-1]):
            faces = [
                CalibrationFace(face, str(step.track))
                for step in crowd.steps(version, Deep.sampling)
                for face in step.faces
                if step.walker in learned
            ]
            calibration = crowd.deep.calibrate(faces, lambda share: None)
            yield crowd.screen(version, Deep({}, crowd.deep.models, calibration), tested)
