"""Deciding on faces: encode, observe, score, decide."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from stillwatch.arrays import Arrays
from stillwatch.fusion.scatter import Scatter, rows_of, stacked
from stillwatch.generations import Generations
from stillwatch.recognizers.decision import Conditions, Decision, Ranking
from stillwatch.v1.internal_pb2 import Face, Query
from stillwatch.wire import unpack_face


@dataclass
class Case:
    """A lone face, or a track's news."""

    face: Face | None
    """None when a track has ended with no new face."""
    photo: bool = True
    final: bool = True
    evidence: Arrays = field(default_factory=dict)
    features: Arrays | None = None
    """The face's, if it has been encoded already."""
    listed: int = 0
    """How many people its latest face was searched against. Judging a new face updates it."""
    known_as: str = ""
    """The person whose face this is, and who is therefore left out of the search."""


class Judge:
    def __init__(self, generations: Generations, scatter: Scatter) -> None:
        self._generations = generations
        self._scatter = scatter

    async def __call__(
        self, query: Query, cases: Sequence[Case], model: bytes = b""
    ) -> list[Decision]:
        """Decide against the people of the query, or against `model` alone."""
        generation = query.snapshot.generation
        recognizer = await self._generations.get(generation)
        if faces := [case.face for case in cases if case.face and case.features is None]:
            features = await self._scatter.encode(generation, recognizer, faces)
            unencoded = [case for case in cases if case.face and case.features is None]
            for row, case in enumerate(unencoded):
                case.features = rows_of(features, [row])

        shared = Conditions(
            false_alarm_rate=query.scope.false_alarm_rate, camera=query.scope.camera
        )
        conditions = [replace(shared, photo=case.photo, final=case.final) for case in cases]
        observed = [
            recognizer.observe(case.evidence, [unpack_face(case.face)], case.features, terms)
            if case.face and case.features
            else (case.evidence, {})
            for case, terms in zip(cases, conditions, strict=True)
        ]

        rankings: list[Ranking] = []
        listed = 0
        if probes := [each for _, each in observed if each]:
            rankings, listed = await self._scatter.score(query, stacked(probes), model)
        remaining, decisions = iter(rankings), []
        for case, terms, (evidence, own) in zip(cases, conditions, observed, strict=True):
            of_case = [
                [each for each in ranking if not case.known_as or each.person_id != case.known_as]
                for ranking in islice(remaining, len(next(iter(own.values()), ())))
            ]
            if own:
                case.listed = listed
            others = max(case.listed - bool(case.known_as), 0)
            decisions.append(recognizer.decide(evidence, of_case, replace(terms, listed=others)))
        return decisions
