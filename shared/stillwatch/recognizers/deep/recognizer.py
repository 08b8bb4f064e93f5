"""Deep embeddings (SFace: Zhong et al., 2021), matched at a stated false-alarm rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from stillwatch.arrays import Arrays, Floats, unit
from stillwatch.errors import NotReadyError
from stillwatch.recognizers.base import CalibrationFace, Recognizer
from stillwatch.recognizers.decision import Conditions, MatchDecision, Ranking
from stillwatch.recognizers.deep.calibration import MAX_FACES, camera_bias, learn_site
from stillwatch.recognizers.deep.cohort import normalized_scores
from stillwatch.recognizers.deep.deciding import decide_track
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.evidence import add_sample
from stillwatch.recognizers.deep.impostors import ImpostorDistribution
from stillwatch.recognizers.deep.population import TYPICAL_Z_SCORE, Z_SCORES
from stillwatch.recognizers.deep.reference import Reference, built_in
from stillwatch.recognizers.deep.views import embedded, views_of
from stillwatch.vision.face import Face
from stillwatch.vision.tracks.sampling import Sampling


class Deep(Recognizer[DeepOptions]):
    name = "deep"
    options_class = DeepOptions
    max_calibration_faces = MAX_FACES
    sampling = Sampling(
        gain=2,
        interval=3,
        first_quality=0.65,
        last_samples=10,
        target_evidence=0.8,
        waits_for_end=True,
        live_samples=12,
        early_evidence=0.3,
        spare_samples=6,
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
        """The lowest FPIR that the people who were measured can confirm (the rule of three)."""
        if self.needs_calibration and not self.calibration:
            return 1
        return min(3 / float(self.reference.population.people), 1)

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
        """The views' mean direction, shortened a little if they are of several faces.

        A look-alike scores higher against a mean, so this does what a pool's margin does.
        """
        population, pooling = self.reference.population, self.reference.pooling
        views = features[self.channels[0]] - population.template_center
        pool = pooling.pool(views)
        threshold = float(np.interp(TYPICAL_Z_SCORE, Z_SCORES, population.tail(pool.norm)))
        scale = threshold / (threshold + pooling.margin(pool, population))
        return unit(views.mean(axis=0)) * scale

    def prepare(self, models: Floats) -> Floats:
        prepared = self.reference.cohort.project(models).as_models()
        prepared[:, :-1] *= np.linalg.norm(models, axis=1, keepdims=True)
        return prepared

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        centered = self.reference.population.centered(features[self.channels[0]])
        centered -= camera_bias(self.calibration, conditions.camera).mean
        evidence, probes = add_sample(self.reference, evidence, faces, centered)
        return evidence, {"probes": probes}

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        return normalized_scores(probes["probes"], models)

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> MatchDecision:
        impostors_of = partial(self._impostors, evidence, conditions.camera)
        return decide_track(evidence, rankings, conditions, impostors_of)

    def fmr(self, score: float, evidence: Arrays, camera: str) -> float:
        return self._impostors(evidence, camera, 0).fpir(score)

    def is_indistinct(self, model: Floats) -> bool:
        labeled = self.reference.labeled
        return bool(labeled and self.prepare(model[None])[0, -1] > labeled.max_distinct_offset)

    def expected_miss_rate(self, conditions: Conditions) -> float | None:
        if (labeled := self.reference.labeled) is None:
            return None
        population = self.reference.population
        usual = ImpostorDistribution(population.tail(float(np.median(population.norms))).tolist())
        scale = camera_bias(self.calibration, conditions.camera).spread_scale
        here = replace(usual, spread_scale=scale).for_gallery(conditions.listed)
        needed = usual.z_score(here.threshold(conditions.false_alarm_rate))
        shares = np.linspace(0, 1, len(labeled.genuine_z_scores))
        return float(np.interp(needed, labeled.genuine_z_scores, shares))

    def forget(self, evidence: Arrays, person_id: str) -> Arrays:
        if "people" not in evidence:
            return evidence
        others = evidence["people"] != person_id
        return evidence | {name: evidence[name][others] for name in ("people", "scores")}

    def _impostors(self, evidence: Arrays, camera: str, probe: int) -> ImpostorDistribution:
        population, labeled = self.reference.population, self.reference.labeled
        norm = float(evidence["norms"][probe])
        # Where faces are crowded, look-alikes hide in a long gallery, so there is no discount.
        discounts = (
            labeled.max_discounts if labeled and evidence["cohort_scores"][probe] < 0 else [1]
        )
        return ImpostorDistribution(
            population.tail(norm).tolist(),
            spread_scale=camera_bias(self.calibration, camera).spread_scale,
            margin=float(evidence["margins"][probe]),
            max_discount=population.interpolate(np.asarray(discounts), norm),
            max_shift=float(evidence["withheld"][probe]) / 2,
        )
