"""SFace embeddings (Zhong et al., 2021), pooled over a track's best faces."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np

from stillwatch.arrays import Arrays, Floats, Image
from stillwatch.recognizers.base import CalibrationFace, Options, Recognizer
from stillwatch.recognizers.decision import Conditions, Decision, Match, Ranking, Verdict
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE, align
from stillwatch.vision.face import Face
from stillwatch.vision.models import SFACE

STRANGERS = NormalDist(0.08, 0.092)
POOLED_FACES = 4


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


class Deep(Recognizer[Options]):
    name = "deep"
    options_class = Options
    channels = ("sface",)
    needs_calibration = False

    @cached_property
    def _network(self) -> Callable[[Image], list[Floats]]:
        from stillwatch.vision.inference import Network

        return Network(self.models.locate(SFACE), self.models.precision, side=ARCFACE_SIDE)

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        return {}

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        aligned = (align(face, ARCFACE_LANDMARKS, ARCFACE_SIDE)[..., ::-1] for face in faces)
        return {"sface": np.array([self._network(each)[0].copy() for each in aligned])}

    def fit(self, features: Arrays) -> Floats:
        return _unit(features["sface"].sum(axis=0))

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        seen = np.concatenate([*evidence.values(), features["sface"]])
        best = seen[np.argsort(-np.linalg.norm(seen, axis=1))[:POOLED_FACES]]
        return {"sface": best}, {"sface": _unit(best.sum(axis=0, keepdims=True))}

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        return np.asarray(probes["sface"] @ models.T)

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> Decision:
        if not rankings[0]:
            return Decision(Verdict.UNKNOWN, evidence=evidence)
        person_id, score = rankings[0][0]
        rate = -math.expm1(-conditions.listed * (1 - STRANGERS.cdf(score)))
        threshold = STRANGERS.inv_cdf(1 - conditions.false_alarm_rate / conditions.listed)
        best = Match(person_id, score, rate)
        if score < threshold:
            return Decision(Verdict.UNKNOWN, (), best, threshold, evidence)
        return Decision(Verdict.MATCH, (best,), best, threshold, evidence)
