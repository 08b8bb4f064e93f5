"""Learning a site, and each of its cameras, from unlabeled passers-by."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.identities import MIN_PEOPLE, People, check_enough, likely_people
from stillwatch.arrays import Arrays, Floats, unit
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.deep.cohort import Clusters, as_models, normalized_scores
from stillwatch.recognizers.deep.embedder import Embedder
from stillwatch.recognizers.deep.impostors import NORMAL, Impostors
from stillwatch.recognizers.deep.population import DEVIATES, Population
from stillwatch.recognizers.deep.reference import Reference, arrays_of, built_in
from stillwatch.recognizers.deep.views import embedded, views_of
from stillwatch.recognizers.holdout import thinned
from stillwatch.recognizers.tail import Tail

MAX_FACES = 3000
MAX_TEMPLATES = 1000
BATCH = 50

PRIOR_PEOPLE = 30
"""A mean over this many people is trusted halfway. A smaller one is mostly those people's own
features, and subtracting it would count against any of them who is enrolled later."""


def learn_site(
    faces: Sequence[CalibrationFace],
    embedder: Embedder,
    population: Population | None,
    progress: Callable[[float], None],
) -> Arrays:
    """Each camera's offset and widening, the site's first, and a population if none is given."""
    check_enough(faces)
    faces = thinned(faces, MAX_FACES)
    batches = []
    for start in range(0, len(faces), BATCH):
        batches.append(embedder([each.face for each in faces[start : start + BATCH]]))
        progress(0.7 * start / len(faces))
    vectors = np.concatenate(batches)
    people = likely_people([each.group for each in faces], vectors)
    learned: Arrays = {}
    if population is None:
        learned = _learn_reference(faces, vectors, people, embedder)
        population = Reference.from_arrays(learned).population
    centered = population.centered(vectors)
    seen_by = np.array([each.camera for each in faces])
    cameras = [
        name
        for name in np.unique(seen_by).tolist()
        if name and len(np.unique(people[seen_by == name])) >= MIN_PEOPLE
    ]
    site = _shrunk_mean(centered, people)
    offsets, widenings = [site], [_widening(centered - site, people, population)]
    for name in cameras:
        rows = seen_by == name
        offsets.append(site + _shrunk_mean(centered[rows] - site, people[rows]))
        widenings.append(_widening(centered[rows] - offsets[-1], people[rows], population))
    progress(1)
    return learned | {
        "fingerprint": np.array(embedder.fingerprint),
        "cameras": np.array(["", *cameras]),
        "offsets": np.array(offsets, np.float32),
        "widenings": np.array(widenings, np.float32),
    }


def peer_spread(centered: Floats, people: People) -> float:
    """The deviation of the cosine between different people, once their mean is taken away."""
    units = unit(centered - centered.mean(axis=0))
    cosines = (units @ units.T)[people[:, None] != people]
    # By quartiles, since one person may count as two.
    lower, upper = np.quantile(cosines, [0.25, 0.75])
    return float(upper - lower) / 1.349


def _widening(centered: Floats, people: People, population: Population) -> float:
    """How much more widely strangers score here, where this camera makes faces look alike.

    A score's deviation is at most the geometric mean of the probes' and the templates' spreads
    among themselves (Cauchy-Schwarz), and the camera changes only the first.
    """
    strength = np.linalg.norm(centered, axis=1).mean()
    usual = float(np.interp(strength, population.strengths, population.peer_spreads))
    return float(max(peer_spread(centered, people) / usual, 1) ** 0.5)


def _shrunk_mean(vectors: Floats, people: People) -> Floats:
    """Each person counts once, however often they passed."""
    counts = np.bincount(people)
    total = (vectors / counts[people, None]).sum(axis=0)
    return np.asarray(total / (np.count_nonzero(counts) + PRIOR_PEOPLE), np.float32)


def _learn_reference(
    faces: Sequence[CalibrationFace], vectors: Floats, people: People, embedder: Embedder
) -> Arrays:
    """Enroll each person's clearest face, and score everyone else's faces against it."""
    enrolled = _clearest(np.linalg.norm(vectors, axis=1), people)[:MAX_TEMPLATES]
    templates = np.array(
        [embedded(embedder, views_of([faces[e].face])).mean(axis=0) for e in enrolled]
    )
    center, template_center = vectors.mean(axis=0), templates.mean(axis=0)
    centered, owners = vectors - center, people[enrolled]
    clusters = Clusters(centered[enrolled], owners, np.eye(len(center), dtype=np.float32))
    probes = clusters.cohort.probes(clusters.held_out(centered, people), np.ones(len(people), "f4"))
    models = as_models(clusters.held_out(templates - template_center, owners))
    scores = normalized_scores(probes, models)
    tail = Tail.fit(scores[people[:, None] != owners], len(enrolled)).widened(_prior_spread())
    # Each face is part of the center, which lowers these scores and no later ones.
    lowered = 1 / (len(enrolled) - 1)
    one_pair = (Conditions(1, NORMAL.cdf(-deviate), photo=True) for deviate in DEVIATES)
    population = Population(
        template_center=template_center,
        center_lengths=np.array([0, 1]),
        centers=np.array([center, center]),
        strengths=np.linalg.norm(centered, axis=1).mean(keepdims=True),
        tails=np.array([[tail.threshold(each) + 2 * lowered for each in one_pair]]),
        peer_spreads=np.array([peer_spread(centered, people)]),
        least_strength=np.array(0),
        people=np.array(len(enrolled)),
    )
    return arrays_of(population, *([clusters.cohort] if clusters.cohort.gains.any() else []))


def _prior_spread() -> float:
    """SFace's, as a `Tail` would measure it. It stands in where a site has met few people."""
    impostors = Impostors(built_in().population.tails[-1].tolist())
    return Tail.fit([impostors.threshold(each) for each in np.linspace(0.001, 0.999, 999)]).spread


def _clearest(lengths: Floats, people: People) -> NDArray[np.intp]:
    """A row for each person."""
    order = np.argsort(-lengths, kind="stable")
    return order[np.unique(people[order], return_index=True)[1]]
