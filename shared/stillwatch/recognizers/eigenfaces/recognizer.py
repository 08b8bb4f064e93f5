"""A PCA of pixels, each person's nearest template, and a vote over the track.

A score is 1 - d / D, where d is the distance and D the largest between two calibration faces. The
paper accepts d < D / Tcpara (Dargham et al., equation 1), which is a score over 1 - 1 / Tcpara.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import Field

from stillwatch.algorithms.holdout import held_out_folds, thinned
from stillwatch.algorithms.identities import check_enough, cluster_by_person, lookalikes
from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import FIT_SCOPE, CalibrationFace, Options
from stillwatch.recognizers.decision import Conditions, Match, MatchDecision, Ranking, Verdict
from stillwatch.recognizers.eigenfaces.pixels import Preprocessor
from stillwatch.recognizers.eigenfaces.space import FaceSpace, distances
from stillwatch.recognizers.eigenfaces.templates import nearest, pack, penalty_of
from stillwatch.recognizers.eigenfaces.vote import MAX_VOTES, Ballot, close_to, winner
from stillwatch.recognizers.tail import Tail, TailRecognizer
from stillwatch.vision.face import Face
from stillwatch.vision.quality import is_blurred, is_too_small
from stillwatch.vision.tracks.sampling import Sampling

CHANNEL = "pixels"
REFERENCE = f"{CHANNEL}/reference"
COHORT = f"{FIT_SCOPE}/passers"
PEOPLE = f"{FIT_SCOPE}/people"

MAX_ENROLLED = 500
ROUNDS = 4


class EigenfacesOptions(Options):
    components: int = Field(200, ge=2, le=1000, description="Of the PCA, at most.")
    plain: bool = Field(
        False, description="Only what the paper states: no registration, mask or whitening."
    )
    tcpara: float | None = Field(
        None, gt=0, description="Fixes the threshold, in place of the false-alarm rate."
    )
    least_votes: int = Field(
        5, ge=1, le=MAX_VOTES, description="Faces that a track needs to match before it ends."
    )
    most_faces: int = Field(
        1500, ge=20, le=5000, description="Calibration faces to learn from; more are thinned."
    )


class Eigenfaces(TailRecognizer[EigenfacesOptions]):
    name = "eigenfaces"
    options_class = EigenfacesOptions
    channels = (CHANNEL,)
    prior_spread = 0.06
    # A vote wants every searched frame, and a face costs little to encode.
    sampling = Sampling(interval=0.15, waits_for_end=True)

    @property
    def max_calibration_faces(self) -> int:
        return self.options.most_faces

    @cached_property
    def _encoder(self) -> tuple[Preprocessor, FaceSpace]:
        self.check_calibrated()
        pixels = Preprocessor(self.calibration.get(REFERENCE))
        return pixels, FaceSpace.from_arrays(self.calibration, CHANNEL, self.options.plain)

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        check_enough(faces)
        faces = thinned(faces, self.options.most_faces)
        components, plain = self.options.components, self.options.plain
        pixels = Preprocessor.learn([each.face for each in faces], plain)
        vectors = pixels.of([each.face for each in faces])
        progress(0.25)
        space = FaceSpace.learn(vectors, components, plain)
        cohort = space.project(vectors)
        people = cluster_by_person([each.group for each in faces], cohort)
        progress(0.6)
        impostor_distances = []
        for fold in held_out_folds(people, MAX_ENROLLED, ROUNDS):
            held_out = FaceSpace.learn(vectors[fold.training], components, plain)
            points = replace(held_out, span=space.span).project(vectors)
            impostor_distances.append(
                distances(points[fold.probes], points[fold.enrolled])[fold.is_impostor]
            )
        progress(1)
        return {
            **({} if pixels.reference is None else {REFERENCE: pixels.reference}),
            **space.to_arrays(CHANNEL),
            **Tail.fit(
                _log_tcpara(np.concatenate(impostor_distances)), int(people.max()) + 1
            ).to_arrays(),
            COHORT: cohort,
            PEOPLE: people.astype(np.int32),
        }

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        pixels, space = self._encoder
        return {channel: space.project(pixels.of(faces)) for channel in channels}

    def views(self, faces: Sequence[Face]) -> list[Face]:
        return list(faces)

    def fit(self, features: Arrays) -> Floats:
        own, cohort = features[CHANNEL], self.calibration[COHORT]
        others = cohort[~lookalikes(own, cohort, self.calibration[PEOPLE])]
        return pack(own, penalty_of(own, others))

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        usable = [not is_too_small(face) and not is_blurred(face) for face in faces]
        return {**evidence, "usable": np.array(usable)}, features

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        return np.asarray(1 - nearest(models, probes[CHANNEL]), np.float32)

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> MatchDecision:
        usable = evidence.get("usable", np.ones(len(rankings), bool))
        ballot = Ballot.from_arrays(evidence).after(rankings, usable, conditions.listed)
        conditions, evidence = replace(conditions, listed=ballot.listed), ballot.to_arrays()
        tail = self.tail
        threshold = 1 - 1 / (self.options.tcpara or math.exp(tail.threshold(conditions)))
        can_decide = (
            conditions.photo or conditions.final or ballot.faces >= self.options.least_votes
        )
        if not ballot.winner_ranked or not can_decide:
            verdict = Verdict.UNKNOWN if ballot.faces else Verdict.TOO_POOR
            return MatchDecision(verdict, threshold=threshold, evidence=evidence)
        leader = winner(ballot.votes)
        close = close_to(leader, rankings, math.exp(tail.spread))
        found = [
            Match(person_id, score, tail.stranger_rate(float(_log_tcpara(1 - score)), conditions))
            for person_id, score in [leader, *close]
        ]
        if leader.score <= threshold:
            return MatchDecision(Verdict.UNKNOWN, (), found[0], threshold, evidence)
        matches = tuple(match for match in found if match.score > threshold)
        return MatchDecision(Verdict.MATCH, matches, found[0], threshold, evidence)

    def to_tail_scale(self, scores: Floats | float) -> Floats:
        return _log_tcpara(1 - scores)

    def forget(self, evidence: Arrays, person_id: str) -> Arrays:
        return {**evidence, **Ballot.from_arrays(evidence).without(person_id).to_arrays()}


def _log_tcpara(distance: Floats | float) -> Floats:
    """The log of the Tcpara that would just accept a distance. It is unbounded, as a tail needs."""
    return np.asarray(-np.log(np.maximum(distance, 1e-6)))
