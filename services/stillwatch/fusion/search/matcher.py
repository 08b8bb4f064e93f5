"""Matches faces: encodes them, scores them on every shard, decides, and applies negatives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from stillwatch.arrays import Arrays, row_count, stacked
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.fusion.scatter import Scatter, rows_of
from stillwatch.fusion.search.negative_cache import NegativeCache
from stillwatch.matching.correction import Correction
from stillwatch.matching.measurement import TopScores, top_scores
from stillwatch.matching.suppression import RULE, score_negatives
from stillwatch.matching.track_merging import ProvisionalResult, decide_without, provisional_result
from stillwatch.messages.wire import unpack_correction, unpack_face
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions, MatchDecision, Verdict
from stillwatch.v1 import types_pb2
from stillwatch.v1.internal_pb2 import Face, Query, Snapshot
from stillwatch.validation.rates import lowest_quoted_rate


@dataclass
class Probe:
    """A photo's face, or a track's latest face with its evidence so far."""

    face: Face
    resent: bool = False
    """The evidence holds the face already: a track has ended with no new one."""
    photo: bool = True
    final: bool = True
    early: bool = False
    evidence: Arrays = field(default_factory=dict)
    features: Arrays | None = None
    """Set if the face has been encoded already."""
    listed: int = 0
    """How many people its latest face was searched against. Matching a new face updates it."""
    known_as: str = ""
    """The person whose face this is, and who is therefore left out of the search."""
    suppressed_by: dict[str, float] = field(default_factory=dict)
    """Its score against each negative that has suppressed a match of it. Matching updates it."""
    suppressed: list[str] = field(default_factory=list)
    """Set by matching: the people whom it would have matched but for a negative."""
    provisional: ProvisionalResult | None = None
    """Set by matching, for a track."""
    measure: bool = False
    top_scores: TopScores | None = None
    """Set by matching, if asked to `measure`."""
    names: dict[str, str] = field(default_factory=dict)
    """Set by matching: the names of the nearest people, by id."""

    def conditions(self, shared: Conditions) -> Conditions:
        return replace(shared, photo=self.photo, final=self.final, early=self.early)

    def named(self, matches: Iterable[types_pb2.Match]) -> list[types_pb2.Match]:
        """Fill in the names of this probe's matches."""
        matches = [match for match in matches if match.person_id]
        for match in matches:
            match.name = self.names.get(match.person_id, "")
        return matches


class Matcher:
    def __init__(
        self, recognizers: RecognizerCache, scatter: Scatter, negatives: NegativeCache
    ) -> None:
        self._recognizers = recognizers
        self._scatter = scatter
        self._negatives = negatives

    async def model_of(self, snapshot: Snapshot, face: Face) -> bytes:
        recognizer = await self._recognizers.get(snapshot.generation)
        (model,), _ = await self._scatter.fit(snapshot, recognizer, [[face]])
        return model

    async def __call__(
        self,
        query: Query,
        probes: Sequence[Probe],
        model: bytes = b"",
        *,
        use_negatives: bool = False,
    ) -> list[MatchDecision]:
        """Decide against the people of the query, or against `model` alone."""
        generation = query.snapshot.generation
        recognizer = await self._recognizers.get(generation)
        await self._encode(generation, recognizer, [probe for probe in probes if not probe.resent])

        correction, rate = unpack_correction(query.correction), query.scope.false_alarm_rate
        nominal = correction.nominal_rate(rate)
        lowest = lowest_quoted_rate(
            recognizer.lowest_measured_rate, correction.lowest_measured_rate, rate, nominal
        )
        shared = Conditions(false_alarm_rate=nominal, camera=query.scope.camera)
        observed = [
            (probe.evidence, {}) if probe.resent else _observe(recognizer, probe, shared)
            for probe in probes
        ]
        to_score = [vectors for _, vectors in observed if vectors]
        rankings, listed, names = (
            await self._scatter.score(query, stacked(to_score), model) if to_score else ([], 0, {})
        )

        remaining, decisions = iter(rankings), []
        for probe, (evidence, vectors) in zip(probes, observed, strict=True):
            own = list(islice(remaining, row_count(vectors) if vectors else 0))
            if vectors:
                probe.listed, probe.names = listed, names
            searched = replace(probe.conditions(shared), listed=probe.listed)
            decide = partial(decide_without, recognizer, evidence, own, searched)
            decision = decide([probe.known_as] if probe.known_as else [])
            if probe.measure:
                probe.top_scores = top_scores(decide)
            while use_negatives and (ids := await self._suppressed(query, probe, decision, shared)):
                # Decide again, since a runner-up may match now that these people are left out.
                probe.suppressed += ids
                again = decide(probe.suppressed)
                unmatched = replace(decision, verdict=Verdict.UNKNOWN, matches=())
                decision = again if again.matches else replace(unmatched, evidence=again.evidence)
            if not probe.photo:
                corrected = correction.corrected_rate
                probe.provisional = provisional_result(recognizer, decision, searched, corrected)
            decisions.append(_corrected(decision, correction, lowest))
        return decisions

    async def _suppressed(
        self, query: Query, probe: Probe, decision: MatchDecision, shared: Conditions
    ) -> list[str]:
        """The ids of the matched people whose negatives suppress the match."""
        suppressed, generation = [], query.snapshot.generation
        for match in decision.matches:
            recognizer = await self._recognizers.get(generation)
            if models := await self._negatives.of(match.person_id, query.snapshot, recognizer):
                await self._encode(generation, recognizer, [probe])
                seen, conditions = _observe(recognizer, probe, shared), probe.conditions(shared)
                scores = score_negatives(
                    recognizer, match, models, seen, conditions, probe.suppressed_by
                )
                if RULE.holds_back(scores):
                    if scores.negative_id not in probe.suppressed_by:
                        await self._negatives.count_suppression(scores.negative_id)
                    probe.suppressed_by[scores.negative_id] = scores.to_negative
                    suppressed.append(match.person_id)
        return suppressed

    async def _encode(
        self, generation: int, recognizer: Recognizer[Any], probes: Sequence[Probe]
    ) -> None:
        if unencoded := [probe for probe in probes if probe.features is None]:
            faces = [probe.face for probe in unencoded]
            features = await self._scatter.encode(generation, recognizer, faces)
            for row, probe in enumerate(unencoded):
                probe.features = rows_of(features, [row])


def _observe(
    recognizer: Recognizer[Any], probe: Probe, shared: Conditions
) -> tuple[Arrays, Arrays]:
    """The evidence with the probe's face added, and the vectors to score for it."""
    assert probe.features is not None
    faces = [unpack_face(probe.face)]
    return recognizer.observe(probe.evidence, faces, probe.features, probe.conditions(shared))


def _corrected(decision: MatchDecision, correction: Correction, lowest: float) -> MatchDecision:
    """The decision, with its matches' rates as the camera has measured them."""
    matches = tuple(
        replace(
            match,
            stranger_rate=correction.corrected_rate(match.stranger_rate),
            lowest_measured_rate=lowest,
        )
        for match in decision.matches
    )
    return replace(decision, matches=matches)
