"""How many people a recognizer would find, estimated from one photo of each.

A face always matches the model that was fitted from it, however poor the recognizer. So it is tried
on copies that differ as another photo would: turned, lit and focused in another way.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stillwatch.evaluation.alterations import restaged
from stillwatch.matching import local
from stillwatch.matching.gallery import Gallery
from stillwatch.recognizers.base import CalibrationFace, Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.tail import TailRecognizer
from stillwatch.vision.face import Face
from stillwatch.vision.quality import quality

MAX_PEOPLE = 12
COPIES = 24
"""The total number of altered copies, however few people there are."""

MIN_RECALL = 0.33
MIN_PUBLISHED_RECALL = 0.1
"""The published methods miss many faces even where they work: `gabor` misses half of ORL's."""


def min_recall(recognizer: Recognizer[Any]) -> float:
    """The share of copies below which a recognizer is of no use."""
    return MIN_PUBLISHED_RECALL if isinstance(recognizer, TailRecognizer) else MIN_RECALL


def recall_of_copies(
    recognizer: Recognizer[Any], people: Sequence[Sequence[Face]], conditions: Conditions
) -> float:
    """The share of altered copies of the people's faces that are matched to their own person.

    The threshold is that of `conditions`, whose list may be longer than `people`.
    """
    models = {str(at): local.fit_person(recognizer, faces) for at, faces in enumerate(people)}
    gallery = Gallery.of(recognizer, models)
    best = [max((face for face in own if not face.averaged), key=quality) for own in people]
    rng, found = np.random.default_rng(0), 0
    for turn in range(COPIES):
        number = turn % len(people)
        copy = restaged([best[number]], rng)
        evidence, probes = recognizer.observe({}, copy, local.encode(recognizer, copy), conditions)
        matches = recognizer.decide(evidence, gallery.search(probes)[0], conditions).matches
        found += any(match.person_id == str(number) for match in matches)
    return found / COPIES


def stand_ins(passers_by: Sequence[CalibrationFace]) -> list[list[Face]]:
    """Calibration faces to use as people when nobody is listed: the best of different groups."""
    ranked = sorted(passers_by, key=lambda each: quality(each.face))
    best = {each.group: each.face for each in ranked}
    faces = sorted(best.values(), key=quality) if len(best) > 1 else [each.face for each in ranked]
    return [[face] for face in faces[-MAX_PEOPLE:]]
