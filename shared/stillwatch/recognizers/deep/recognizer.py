"""Deep embeddings (SFace: Zhong et al., 2021), matched at a stated false-alarm rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from stillwatch.arrays import Arrays, Floats, unit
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
from stillwatch.recognizers.deep.calibration import MAX_FACES, learn_site
from stillwatch.recognizers.deep.cohort import as_models, normalized_scores
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.evidence import (
    EARLY_SHARE,
    FINAL_SHARE,
    final_share,
    look_share,
    remembered,
)
from stillwatch.recognizers.deep.impostors import Impostors
from stillwatch.recognizers.deep.population import DEVIATES, USUAL_DEVIATE
from stillwatch.recognizers.deep.reference import Reference, built_in
from stillwatch.recognizers.deep.views import embedded, views_of
from stillwatch.vision.face import Face
from stillwatch.vision.quality import is_blurred, is_too_small, quality
from stillwatch.vision.tracks.sampling import Sampling

MIN_VARIETY = 1.1
"""A blurred face is judged only in a pool that is worth more than one face."""


class Deep(Recognizer[DeepOptions]):
    """A track's evidence holds these arrays.

    faces                   its best and latest vectors, centered
    looks, seen, judged     how many looks, their summed quality, and whether any was good enough
    decided_early                 whether EARLY_SHARE has been spent
    strengths, rises,       of the latest probes: the pool, then the newest face
    judgeable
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
        early=0.3,
        spare_looks=6,
        join_seconds=2.5,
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
        return min(3 / float(self.reference.population.people), 1)

    @property
    def max_calibration_faces(self) -> int:
        return MAX_FACES

    @cached_property
    def reference(self) -> Reference:
        self.check_calibrated()
        return Reference.from_arrays(self.calibration) if self.options.model else built_in()

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.options, self.models)

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        known = None if self.options.model else self.reference.population
        return learn_site(faces, self._embedder, known, progress)

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        self.check_calibrated()
        if self.calibration and str(self.calibration["fingerprint"]) != self._embedder.fingerprint:
            raise NotReadyError(
                f"{self._embedder.path} has changed since people were enrolled with it: "
                "put the old file back, or run `stillwatch calibrate` to fit everyone again"
            )
        return {self.channels[0]: embedded(self._embedder, faces)}

    def views(self, faces: Sequence[Face]) -> list[Face]:
        return views_of([face for face in faces if not face.averaged])

    def fit(self, features: Arrays) -> Floats:
        """The views' mean direction. It is a little short of 1 where they are of several faces,
        since a look-alike scores higher against their mean, as it does in a pool.
        """
        population, pooling = self.reference.population, self.reference.pooling
        views = features[self.channels[0]] - population.template_center
        pool = pooling.pool(views)
        threshold = float(np.interp(USUAL_DEVIATE, DEVIATES, population.tail(pool.strength)))
        return unit(views.mean(axis=0)) * (threshold / (threshold + pooling.rise(pool, population)))

    def prepare(self, models: Floats) -> Floats:
        prepared = as_models(self.reference.cohort.located(models))
        prepared[:, :-1] *= np.linalg.norm(models, axis=1, keepdims=True)
        return prepared

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        population = self.reference.population
        new = population.centered(features[self.channels[0]]) - self._camera(conditions.camera)[0]
        # Of faces that come together, the strongest stands for the look.
        order = np.argsort(np.linalg.norm(new, axis=1), kind="stable")
        face, vector = faces[order[-1]], new[order[-1]]
        vectors = remembered(np.concatenate([evidence.get("faces", new[:0]), new[order]]))
        pool = self.reference.pooling.around_last(vectors, population)
        count = 2 if pool.variety > 1.001 else 1
        strengths = np.array([pool.strength, np.linalg.norm(vector)], np.float32)[:count]
        sharp = not is_blurred(face)
        clear = np.array([sharp or pool.variety >= MIN_VARIETY, sharp])[:count]
        judgeable = clear & (strengths >= population.least_strength) & (not is_too_small(face))
        evidence = {
            "faces": vectors,
            "looks": np.asarray(evidence.get("looks", 0) + 1),
            "seen": np.asarray(evidence.get("seen", 0) + sum(map(quality, faces))),
            "strengths": strengths,
            "rises": np.array([self.reference.pooling.rise(pool, population), 0])[:count],
            "judgeable": judgeable,
            "judged": np.asarray(evidence.get("judged", False) | judgeable.any()),
            "decided_early": np.asarray(evidence.get("decided_early", False)),
        }
        cohort = self.reference.cohort
        located = cohort.located(np.array([pool.direction, vector])[:count])
        probes = cohort.probes(located, population.clarity(strengths))
        return evidence, {"probes": probes}

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        return normalized_scores(probes["probes"], models)

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> Decision:
        if not evidence.get("judged", False):
            return Decision(Verdict.TOO_POOR, evidence=evidence)
        looks = int(evidence["looks"])
        decided_early = bool(evidence["decided_early"])
        deciding_early = conditions.early and not conditions.final and not decided_early
        at_end = min(
            final_share(float(evidence["seen"])), FINAL_SHARE - EARLY_SHARE * decided_early
        )
        if rankings:
            shares = [look_share(looks) / len(rankings)] * len(rankings)
            more = at_end * conditions.final + EARLY_SHARE * deciding_early
            shares[0] = 1 if conditions.photo else shares[0] + more
            evidence = evidence | {
                "people": np.array([each.person_id for each in rankings[0]], str),
                "scores": np.array([each.score for each in rankings[0]]),
                "listed": np.asarray(conditions.listed),
                "decided_early": np.asarray(decided_early or deciding_early),
            }
        else:
            kept = zip(evidence["people"].tolist(), evidence["scores"].tolist(), strict=True)
            rankings, shares = [[Candidate(*each) for each in kept]], [at_end]
            conditions = replace(conditions, listed=int(evidence["listed"]))
        weighed = [
            self._weigh(
                ranking, self._facing(evidence, row, conditions.camera), shares[row], conditions
            )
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
        return self._facing(evidence, 0, camera).rate(score)

    def is_indistinct(self, model: Floats) -> bool:
        outcomes = self.reference.outcomes
        return bool(outcomes and self.prepare(model[None])[0, -1] > outcomes.max_distinct_nearness)

    def expected_miss_rate(self, conditions: Conditions) -> float | None:
        if (outcomes := self.reference.outcomes) is None:
            return None
        population = self.reference.population
        usual = Impostors(population.tail(float(np.median(population.strengths))).tolist())
        here = replace(usual, widening=self._camera(conditions.camera)[1])
        needed = usual.deviate(
            here.against(conditions.listed).threshold(conditions.false_alarm_rate)
        )
        shares = np.linspace(0, 1, len(outcomes.genuine_deviates))
        return float(np.interp(needed, outcomes.genuine_deviates, shares))

    def forget(self, evidence: Arrays, person_id: str) -> Arrays:
        if "people" not in evidence:
            return evidence
        others = evidence["people"] != person_id
        return evidence | {name: evidence[name][others] for name in ("people", "scores")}

    def _weigh(
        self, ranking: Ranking, impostors: Impostors, share: float, conditions: Conditions
    ) -> tuple[list[Match], float]:
        """The best person and any too close to tell apart, and the score that a match needs."""
        scores = [each.score for each in ranking]
        impostors = impostors.against(conditions.listed, scores)
        close = [
            Match(person_id, score, min(impostors.rate(score) / share, 1))
            for person_id, score in ranking
            if score >= scores[0] - impostors.spread
        ]
        return close, impostors.threshold(share * conditions.false_alarm_rate)

    def _facing(self, evidence: Arrays, probe: int, camera: str) -> Impostors:
        population, outcomes = self.reference.population, self.reference.outcomes
        strength = float(evidence["strengths"][probe])
        return Impostors(
            population.tail(strength).tolist(),
            widening=self._camera(camera)[1],
            rise=float(evidence["rises"][probe]),
            relief=population.by_clarity(strength, outcomes.reliefs) if outcomes else 1,
        )

    def _camera(self, name: str) -> tuple[Floats, float]:
        """What its faces have in common, and how much it widens strangers' scores."""
        if not self.calibration:
            return np.zeros(1, np.float32), 1
        # The whole site comes first, and stands for any camera that was not calibrated.
        row = int(np.argmax(self.calibration["cameras"] == name))
        return self.calibration["offsets"][row], float(self.calibration["widenings"][row])
