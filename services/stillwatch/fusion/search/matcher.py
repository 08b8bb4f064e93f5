"""Deciding on faces: encode, observe, score, decide, and heed the negatives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from stillwatch.arrays import Arrays
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.fusion.scatter import Scatter, rows_of, stacked
from stillwatch.fusion.search.negative_cache import NegativeCache
from stillwatch.messages.wire import unpack_correction, unpack_face
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.correction import Correction
from stillwatch.recognizers.decision import Conditions, Decision, Match, Ranking, Verdict
from stillwatch.recognizers.measurement import TopScores, top_scores
from stillwatch.recognizers.negatives import RULE, likeness
from stillwatch.recognizers.track_merging import Outlook, decide_without, outlook_of
from stillwatch.v1.internal_pb2 import Face, Query
from stillwatch.validation.rates import lowest_quoted_rate


@dataclass
class Probe:
    """A lone face, or a track's news."""

    face: Face
    judged: bool = False
    """The evidence holds the face already: a track has ended with no new one."""
    photo: bool = True
    final: bool = True
    early: bool = False
    evidence: Arrays = field(default_factory=dict)
    features: Arrays | None = None
    """The face's, if it has been encoded already."""
    listed: int = 0
    """How many people its latest face was searched against. Judging a new face updates it."""
    known_as: str = ""
    """The person whose face this is, and who is therefore left out of the search."""
    held_by: dict[str, float] = field(default_factory=dict)
    """How much it was like each negative that has held back a match of it. Judging updates it."""
    suppressed: list[str] = field(default_factory=list)
    """Set by judging: the people whom it would have matched but for a negative."""
    outlook: Outlook | None = None
    """Set by judging a track."""
    measure: bool = False
    top_scores: TopScores | None = None
    """Set by judging, if asked to `measure`."""


class Matcher:
    def __init__(
        self, generations: RecognizerCache, scatter: Scatter, negatives: NegativeCache
    ) -> None:
        self._generations = generations
        self._scatter = scatter
        self._negatives = negatives

    async def __call__(
        self, query: Query, cases: Sequence[Probe], model: bytes = b"", *, screening: bool = False
    ) -> list[Decision]:
        """Decide against the people of the query, or against `model` alone.

        Only `screening` heeds negatives.
        """
        generation = query.snapshot.generation
        recognizer = await self._generations.get(generation)
        await self._encode(generation, recognizer, [case for case in cases if not case.judged])

        correction, rate = unpack_correction(query.correction), query.scope.false_alarm_rate
        nominal = correction.nominal_rate(rate)
        lowest = lowest_quoted_rate(
            recognizer.lowest_measured_rate, correction.lowest_measured_rate, rate, nominal
        )
        shared = Conditions(false_alarm_rate=nominal, camera=query.scope.camera)
        conditions = [
            replace(shared, photo=case.photo, final=case.final, early=case.early) for case in cases
        ]
        observed = [
            (case.evidence, {}) if case.judged else _observe(recognizer, case, terms)
            for case, terms in zip(cases, conditions, strict=True)
        ]

        rankings: list[Ranking] = []
        listed = 0
        if probes := [each for _, each in observed if each]:
            rankings, listed = await self._scatter.score(query, stacked(probes), model)
        remaining, decisions = iter(rankings), []
        for case, terms, (evidence, own) in zip(cases, conditions, observed, strict=True):
            of_case = list(islice(remaining, len(next(iter(own.values()), ()))))
            if own:
                case.listed = listed
            searched = replace(terms, listed=case.listed)
            decide = partial(decide_without, recognizer, evidence, of_case, searched)
            decision = decide([case.known_as] if case.known_as else [])
            if case.measure:
                case.top_scores = top_scores(decide)
            while screening and (held := await self._held(query, case, decision.matches, terms)):
                # Decided afresh, since someone else may match who was too far behind to be named.
                case.suppressed += held
                again = decide(case.suppressed)
                unmatched = replace(decision, verdict=Verdict.UNKNOWN, matches=())
                decision = again if again.matches else replace(unmatched, evidence=again.evidence)
            if not case.photo:
                case.outlook = outlook_of(recognizer, decision, searched, correction.corrected_rate)
            decisions.append(_corrected(decision, correction, lowest))
        return decisions

    async def _held(
        self, query: Query, case: Probe, matches: Sequence[Match], terms: Conditions
    ) -> list[str]:
        """Those of the matched people whose negatives hold the match back."""
        held, generation = [], query.snapshot.generation
        for match in matches:
            recognizer = await self._generations.get(generation)
            if models := await self._negatives.of(match.person_id, query.snapshot, recognizer):
                await self._encode(generation, recognizer, [case])
                seen = _observe(recognizer, case, terms)
                like = likeness(recognizer, match, models, seen, terms, case.held_by)
                if RULE.holds_back(like):
                    if like.negative_id not in case.held_by:
                        await self._negatives.count_suppression(like.negative_id)
                    case.held_by[like.negative_id] = like.to_negative
                    held.append(match.person_id)
        return held

    async def _encode(
        self, generation: int, recognizer: Recognizer[Any], cases: Sequence[Probe]
    ) -> None:
        if unencoded := [case for case in cases if case.features is None]:
            faces = [case.face for case in unencoded]
            features = await self._scatter.encode(generation, recognizer, faces)
            for row, case in enumerate(unencoded):
                case.features = rows_of(features, [row])


def _observe(recognizer: Recognizer[Any], case: Probe, terms: Conditions) -> tuple[Arrays, Arrays]:
    assert case.features is not None
    return recognizer.observe(case.evidence, [unpack_face(case.face)], case.features, terms)


def _corrected(decision: Decision, correction: Correction, lowest: float) -> Decision:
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
