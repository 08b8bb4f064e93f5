"""Running a recognizer's steps in one thread, without services, to measure or fit it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stillwatch.arrays import Arrays, Floats
from stillwatch.matching.gallery import Gallery
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions, MatchDecision, Ranking
from stillwatch.vision.face import Face


def encode(recognizer: Recognizer[Any], faces: Sequence[Face]) -> Arrays:
    return recognizer.encode(faces, recognizer.channels)


def fit_person(recognizer: Recognizer[Any], faces: Sequence[Face]) -> Floats:
    return recognizer.fit(encode(recognizer, recognizer.views(faces)))


def search_and_decide(
    recognizer: Recognizer[Any],
    gallery: Gallery,
    evidence: Arrays,
    faces: Sequence[Face],
    features: Arrays,
    conditions: Conditions,
) -> MatchDecision:
    """Decide on a track's new faces, already encoded, as fusion does across services."""
    rankings: list[Ranking] = []
    if faces:
        evidence, probes = recognizer.observe(evidence, faces, features, conditions)
        rankings, _ = gallery.search(probes, conditions.camera)
    return recognizer.decide(evidence, rankings, replace(conditions, listed=len(gallery)))
