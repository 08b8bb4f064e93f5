"""Deep embeddings (SFace: Zhong et al., 2021), matched at a stated false-alarm rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.errors import NotReadyError
from stillwatch.recognizers.base import CalibrationFace, Recognizer
from stillwatch.recognizers.decision import (
    Candidate,
    Conditions,
    Decision,
    Match,
    Ranking,
    Verdict,
)
from stillwatch.recognizers.deep.calibration import MOST_FACES, learn_site
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.evidence import (
    FINAL_SHARE,
    RIPE_SHARE,
    final_share,
    look_share,
    pool_around_last,
    remembered,
)
from stillwatch.recognizers.deep.population import Population, built_in, unit
from stillwatch.recognizers.deep.strangers import Strangers
from stillwatch.recognizers.deep.views import blended, near_and_far
from stillwatch.vision.face import Face
from stillwatch.vision.quality import is_blurred, is_too_small, quality
from stillwatch.vision.tracks.sampling import Sampling

LEAST_VARIETY = 1.1
"""A blurred face is judged only in a pool that is worth more than one face."""


class Deep(Recognizer[DeepOptions]):
    """A track's evidence holds these arrays.

    faces                   its best and latest vectors, centered
    looks, seen, judged     how many looks, their summed quality, and whether any was good enough
    ripened                 whether RIPE_SHARE has been spent
    strengths, judgeable    of the latest probes: the pool, then the newest face
    people, scores, listed  the pool's ranking, to decide on again if the track ends with no face
    """

    name = "deep"
    options_class = DeepOptions
    sampling = Sampling(
        gain=2,
        interval=3,
        first_quality=0.65,
        last_looks=10,
        enough=0.8,
        waits_for_end=True,
        live_looks=12,
        ripe=0.3,
    )

    @property
    def channels(self) -> tuple[str, ...]:
        return ("onnx",) if self.options.model else ("sface",)

    @property
    def needs_calibration(self) -> bool:
        return bool(self.options.model)

    @property
    def lowest_measured_rate(self) -> float:
        """Below this false-alarm rate, the threshold is extrapolated beyond what was measured.

        It is the rate that no flagged stranger at all would have confirmed (the rule of three).
        """
        if self.needs_calibration and not self.calibration:
            return 1
        return min(3 / float(self.population.people), 1)

    @property
    def most_calibration_faces(self) -> int:
        return MOST_FACES

    @cached_property
    def population(self) -> Population:
        self.check_calibrated()
        return Population.from_arrays(self.calibration) if self.options.model else built_in()

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.options, self.models)

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        known = None if self.options.model else self.population
        return learn_site(faces, self._embedder, known, progress)

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        self.check_calibrated()
        if self.calibration and str(self.calibration["fingerprint"]) != self._embedder.fingerprint:
            raise NotReadyError(
                f"{self._embedder.path} has changed since people were enrolled with it: "
                "put the old file back, or run `stillwatch calibrate` to fit everyone again"
            )
        return {self.channels[0]: self._embedder(faces)}

    def views(self, faces: Sequence[Face]) -> list[Face]:
        return near_and_far(super().views(faces))

    def fit(self, features: Arrays) -> Floats:
        template = blended(features[self.channels[0]]).mean(axis=0)
        return unit(template - self.population.template_center)

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        population = self.population
        new = population.centered(features[self.channels[0]]) - self._camera(conditions.camera)[0]
        # Of faces that come together, the strongest stands for the look.
        order = np.argsort(np.linalg.norm(new, axis=1), kind="stable")
        face, vector = faces[order[-1]], new[order[-1]]
        vectors = remembered(np.concatenate([evidence.get("faces", new[:0]), new[order]]))
        pool = pool_around_last(vectors, population)
        count = 2 if pool.variety > 1.001 else 1
        strengths = np.array([pool.strength, np.linalg.norm(vector)], np.float32)[:count]
        sharp = not is_blurred(face)
        clear = np.array([sharp or pool.variety >= LEAST_VARIETY, sharp])[:count]
        judgeable = clear & (strengths >= population.least_strength) & (not is_too_small(face))
        evidence = {
            "faces": vectors,
            "looks": np.asarray(evidence.get("looks", 0) + 1),
            "seen": np.asarray(evidence.get("seen", 0) + sum(map(quality, faces))),
            "strengths": strengths,
            "judgeable": judgeable,
            "judged": np.asarray(evidence.get("judged", False) | judgeable.any()),
            "ripened": np.asarray(evidence.get("ripened", False)),
        }
        return evidence, {"probes": np.array([pool.direction, unit(vector)])[:count]}

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        return np.asarray(probes["probes"] @ models.T)

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> Decision:
        if not evidence.get("judged", False):
            return Decision(Verdict.TOO_POOR, evidence=evidence)
        looks = int(evidence["looks"])
        ripened = bool(evidence["ripened"])
        ripening = conditions.ripe and not conditions.final and not ripened
        at_end = min(final_share(float(evidence["seen"])), FINAL_SHARE - RIPE_SHARE * ripened)
        if rankings:
            shares = [look_share(looks) / len(rankings)] * len(rankings)
            more = at_end * conditions.final + RIPE_SHARE * ripening
            shares[0] = 1 if conditions.photo else shares[0] + more
            evidence = evidence | {
                "people": np.array([each.person_id for each in rankings[0]], str),
                "scores": np.array([each.score for each in rankings[0]]),
                "listed": np.asarray(conditions.listed),
                "ripened": np.asarray(ripened or ripening),
            }
        else:
            kept = zip(evidence["people"].tolist(), evidence["scores"].tolist(), strict=True)
            rankings, shares = [[Candidate(*each) for each in kept]], [at_end]
            conditions = replace(conditions, listed=int(evidence["listed"]))
        weighed = [
            self._weigh(ranking, float(evidence["strengths"][row]), shares[row], conditions)
            for row, ranking in enumerate(rankings)
            if ranking and evidence["judgeable"][row]
        ]
        if not weighed:
            return Decision(Verdict.UNKNOWN, evidence=evidence)
        close, threshold = min(weighed, key=lambda each: each[0][0].stranger_rate)
        matches = tuple(each for each in close if each.stranger_rate <= conditions.false_alarm_rate)
        verdict = Verdict.MATCH if matches else Verdict.UNKNOWN
        return Decision(verdict, matches, close[0], threshold, evidence)

    def pair_rate(self, score: float, evidence: Arrays, camera: str) -> float:
        tail = self.population.tail(float(evidence["strengths"][0])) * self._camera(camera)[1]
        return Strangers(tail.tolist(), listed=1).rate(score)

    def forget(self, evidence: Arrays, person_id: str) -> Arrays:
        if "people" not in evidence:
            return evidence
        others = evidence["people"] != person_id
        return evidence | {name: evidence[name][others] for name in ("people", "scores")}

    def _weigh(
        self, ranking: Ranking, strength: float, share: float, conditions: Conditions
    ) -> tuple[list[Match], float]:
        """The best person and any too close to tell apart, and the score that a match needs."""
        scores = [each.score for each in ranking]
        widening = self._camera(conditions.camera)[1]
        strangers = Strangers.facing(self.population, strength, scores, conditions, widening)
        close = [
            Match(person_id, score, min(strangers.rate(score) / share, 1))
            for person_id, score in ranking
            if score >= scores[0] - strangers.spread
        ]
        return close, strangers.threshold(share * conditions.false_alarm_rate)

    def _camera(self, name: str) -> tuple[Floats, float]:
        """What its faces have in common, and how much it widens strangers' scores."""
        if not self.calibration:
            return np.zeros(1, np.float32), 1
        # The whole site comes first, and stands for any camera that was not calibrated.
        row = int(np.argmax(self.calibration["cameras"] == name))
        return self.calibration["offsets"][row], float(self.calibration["widenings"][row])
