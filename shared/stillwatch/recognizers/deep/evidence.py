"""What `deep` remembers of a track, and the probes that it makes of each new sample.

A sample gives up to two probes: its face pooled with the earlier faces that resemble it, and the
face alone. Every pool is built around the newest face, which is the one that an alert shows. So an
outlier spoils only its own sample, and if the tracker swaps two people, their faces are not mixed.

The evidence holds these arrays:

    faces                    the track's clearest and newest embeddings, centered
    samples, total_quality   the number of samples so far, and the sum of their faces' qualities
    norms, margins, usable   for each of the latest probes: its norm, its pooling margin, and
                             whether it is good enough to decide on
    cohort_scores, withheld  for each of them: its cohort score, and the part that was not counted
    any_usable               whether any probe of the track has been good enough
    decided_early            whether the track has had its early decision
    people, scores, listed   the latest pool's ranking, in case the track ends with no new face
"""

from collections.abc import Sequence

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.decision import Candidate, Conditions, Ranking
from stillwatch.recognizers.deep.reference import Reference
from stillwatch.vision.face import Face
from stillwatch.vision.quality import is_blurred, is_too_small, quality

REMEMBERED_FACES = 12
RECENT_FACES = 4
"""The newest faces are kept even if poor, so that a new person in the track can build a pool."""

MIN_EFFECTIVE_FACES = 1.1
"""A blurred face is usable only in a pool of at least this effective size."""


def add_sample(
    reference: Reference, evidence: Arrays, faces: Sequence[Face], centered: Floats
) -> tuple[Arrays, Floats]:
    """Return the evidence with these faces and their embeddings added, and the probes to score."""
    population, pooling, cohort = reference.population, reference.pooling, reference.cohort
    # When several faces come together, the one with the highest norm counts as the newest.
    order = np.argsort(np.linalg.norm(centered, axis=1), kind="stable")
    face, vector = faces[order[-1]], centered[order[-1]]
    vectors = _remembered(np.concatenate([evidence.get("faces", centered[:0]), centered[order]]))
    pool = pooling.pool_with_newest(vectors, population)
    # A pool that amounts to the newest face alone is scored only once.
    count = 2 if pool.effective_faces > 1.001 else 1
    norms = np.array([pool.norm, np.linalg.norm(vector)], np.float32)[:count]
    sharp = not is_blurred(face)
    clear = np.array([sharp or pool.effective_faces >= MIN_EFFECTIVE_FACES, sharp])[:count]
    usable = clear & (norms >= population.min_norm) & (not is_too_small(face))
    projection = cohort.project(np.array([pool.direction, vector])[:count])
    updated = {
        "faces": vectors,
        "samples": np.asarray(evidence.get("samples", 0) + 1),
        "total_quality": np.asarray(evidence.get("total_quality", 0) + sum(map(quality, faces))),
        "norms": norms,
        "margins": np.array([pooling.margin(pool, population), 0])[:count],
        "usable": usable,
        "cohort_scores": projection.cohort_scores,
        "withheld": projection.offsets(population.scaled(norms)) - projection.cohort_scores,
        "any_usable": np.asarray(evidence.get("any_usable", False) | usable.any()),
        "decided_early": np.asarray(evidence.get("decided_early", False)),
    }
    return updated, cohort.probes(projection, population.scaled(norms))


def add_search(evidence: Arrays, ranking: Ranking, conditions: Conditions) -> Arrays:
    early = conditions.early and not conditions.final
    return evidence | {
        "people": np.array([each.person_id for each in ranking], str),
        "scores": np.array([each.score for each in ranking]),
        "listed": np.asarray(conditions.listed),
        "decided_early": np.asarray(bool(evidence["decided_early"]) or early),
    }


def last_ranking(evidence: Arrays) -> Ranking:
    people, scores = evidence["people"].tolist(), evidence["scores"].tolist()
    return list(map(Candidate, people, scores, strict=True))


def _remembered(vectors: Floats) -> Floats:
    """Keep a track's newest vectors and those with the highest norms, in their original order."""
    priority = np.linalg.norm(vectors, axis=1)
    priority[-RECENT_FACES:] = np.inf
    return vectors[np.sort(np.argsort(-priority, kind="stable")[:REMEMBERED_FACES])]
