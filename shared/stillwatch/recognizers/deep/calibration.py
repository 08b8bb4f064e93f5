"""Calibrating `deep` for a site and each of its cameras, from unlabeled faces."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stillwatch.algorithms import identities
from stillwatch.algorithms.holdout import thinned
from stillwatch.algorithms.identities import MIN_PEOPLE, PersonLabels
from stillwatch.arrays import Arrays, Floats, unit
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.deep.cohort import CohortBuilder, normalized_scores
from stillwatch.recognizers.deep.embedder import Embedder
from stillwatch.recognizers.deep.impostors import NORMAL, ImpostorDistribution
from stillwatch.recognizers.deep.population import Z_SCORES, Population
from stillwatch.recognizers.deep.reference import Reference, arrays_of, built_in
from stillwatch.recognizers.deep.views import embedded, views_of
from stillwatch.recognizers.tail import Tail

MAX_FACES = 3000
MAX_TEMPLATES = 1000
BATCH = 50

PRIOR_PEOPLE = 30
"""A mean over this many people is shrunk by half. A mean over few people is mostly their own
features, and subtracting it would lower the scores of any of them who is enrolled later."""


class CameraBias(NamedTuple):
    mean: Floats
    """What the camera's centered embeddings have in common."""
    spread_scale: float


def camera_bias(calibration: Arrays, camera: str) -> CameraBias:
    """Read what `learn_site` stored. Its first row is the site's, for any other camera."""
    if not calibration:
        return CameraBias(np.zeros(1, np.float32), 1)
    row = int(np.argmax(calibration["cameras"] == camera))
    return CameraBias(calibration["offsets"][row], float(calibration["widenings"][row]))


def learn_site(
    faces: Sequence[CalibrationFace],
    embedder: Embedder,
    population: Population | None,
    progress: Callable[[float], None],
) -> Arrays:
    """Learn each camera's `CameraBias`, and the embedder's population too if none is given."""
    identities.check_enough(faces)
    faces = thinned(faces, MAX_FACES)
    batches = []
    for start in range(0, len(faces), BATCH):
        batches.append(embedder([each.face for each in faces[start : start + BATCH]]))
        progress(0.7 * start / len(faces))
    vectors = np.concatenate(batches)
    people = identities.cluster_by_person([each.group for each in faces], vectors)
    learned: Arrays = {}
    if population is None:
        learned = _learn_reference(faces, vectors, people, embedder)
        population = Reference.from_arrays(learned).population
    centered = population.centered(vectors)
    camera_of = np.array([each.camera for each in faces])
    cameras = [
        name
        for name in np.unique(camera_of).tolist()
        if name and len(np.unique(people[camera_of == name])) >= MIN_PEOPLE
    ]
    site = _shrunk_mean(centered, people)
    means, scales = [site], [_spread_scale(centered - site, people, population)]
    for name in cameras:
        rows = camera_of == name
        means.append(site + _shrunk_mean(centered[rows] - site, people[rows]))
        scales.append(_spread_scale(centered[rows] - means[-1], people[rows], population))
    progress(1)
    return learned | {
        "fingerprint": np.array(embedder.fingerprint),
        "cameras": np.array(["", *cameras]),
        "offsets": np.array(means, np.float32),
        "widenings": np.array(scales, np.float32),
    }


def cosine_spread(centered: Floats, people: PersonLabels) -> float:
    """The standard deviation of the cosine between different people, after subtracting the mean."""
    units = unit(centered - centered.mean(axis=0))
    cosines = (units @ units.T)[people[:, None] != people]
    # Quartiles are robust to the high cosines of one person who was clustered as two.
    lower, upper = np.quantile(cosines, [0.25, 0.75])
    return float(upper - lower) / 1.349


def _spread_scale(centered: Floats, people: PersonLabels, population: Population) -> float:
    """How many times wider impostor scores spread at a camera that makes faces look alike.

    A score's standard deviation is at most the geometric mean of the spread among probes and the
    spread among templates (Cauchy-Schwarz), and the camera changes only the first.
    """
    norm = np.linalg.norm(centered, axis=1).mean()
    usual = float(np.interp(norm, population.norms, population.cosine_spreads))
    return float(max(cosine_spread(centered, people) / usual, 1) ** 0.5)


def _shrunk_mean(vectors: Floats, people: PersonLabels) -> Floats:
    """The mean, shrunk toward zero. Each person counts once, however often they passed."""
    counts = np.bincount(people)
    total = (vectors / counts[people, None]).sum(axis=0)
    return np.asarray(total / (np.count_nonzero(counts) + PRIOR_PEOPLE), np.float32)


def _learn_reference(
    faces: Sequence[CalibrationFace], vectors: Floats, people: PersonLabels, embedder: Embedder
) -> Arrays:
    """Enroll each person's clearest face, and score everyone else's faces against it."""
    enrolled = identities.best_faces(np.linalg.norm(vectors, axis=1), people)[:MAX_TEMPLATES]
    views = (views_of([faces[row].face]) for row in enrolled)
    templates = np.array([embedded(embedder, each).mean(axis=0) for each in views])
    center, template_center = vectors.mean(axis=0), templates.mean(axis=0)
    centered, owners = vectors - center, people[enrolled]
    builder = CohortBuilder(centered[enrolled], owners, np.eye(len(center), dtype=np.float32))
    probes = builder.cohort.probes(builder.held_out(centered, people), np.ones(len(people), "f4"))
    models = builder.held_out(templates - template_center, owners).as_models()
    scores = normalized_scores(probes, models)
    tail = Tail.fit(scores[people[:, None] != owners], len(enrolled)).widened(_prior_spread())
    # These faces are part of the center, which makes their scores lower than new faces' will be.
    lowered = 1 / (len(enrolled) - 1)
    one_pair = (Conditions(1, NORMAL.cdf(-z_score), photo=True) for z_score in Z_SCORES)
    population = Population(
        template_center=template_center,
        raw_norms=np.array([0, 1]),
        centers=np.array([center, center]),
        norms=np.linalg.norm(centered, axis=1).mean(keepdims=True),
        tails=np.array([[tail.threshold(each) + 2 * lowered for each in one_pair]]),
        cosine_spreads=np.array([cosine_spread(centered, people)]),
        min_norm=np.array(0),
        people=np.array(len(enrolled)),
    )
    return arrays_of(population, *([builder.cohort] if builder.cohort.weights.any() else []))


def _prior_spread() -> float:
    """SFace's spread, as a `Tail` would measure it. It is the prior for a site with few people."""
    impostors = ImpostorDistribution(built_in().population.tails[-1].tolist())
    return Tail.fit([impostors.threshold(each) for each in np.linspace(0.001, 0.999, 999)]).spread
