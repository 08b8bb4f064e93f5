"""Making sure that a generation recognizes the people who are listed.

A broken one would answer "unknown" for everyone, which nobody could tell from a quiet day.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.errors import NotReadyError
from stillwatch.evaluation.recall import MAX_PEOPLE, min_recall, recall_of_copies, stand_ins
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.messages.wire import unpack_face
from stillwatch.recognizers.base import CalibrationFace, Recognizer
from stillwatch.recognizers.decision import Conditions, Verdict
from stillwatch.v1.internal_pb2 import Query, Snapshot
from stillwatch.v1.registry_pb2 import PrepareQueryRequest, SampleRecordsRequest
from stillwatch.v1.registry_pb2_grpc import GenerationServiceStub, QueryServiceStub

ADVICE = (
    "Calibrate on more people (20 or more is best), or choose a better model. "
    "`stillwatch rebuild --recognizer deep` returns to the default recognizer"
)


class RecallChecks:
    def __init__(self, bus: Bus, recognizers: RecognizerCache, matcher: Matcher) -> None:
        self._registry = GenerationServiceStub(bus.channel())
        self._queries = QueryServiceStub(bus.channel())
        self._recognizers = recognizers
        self._matcher = matcher
        self._checked_generation = 0
        """The last active generation that was found to recognize someone."""

    async def check_new(
        self, recognizer: Recognizer[Any], passers_by: Sequence[CalibrationFace]
    ) -> None:
        """Refuse a recognizer, just calibrated, that would miss most of the people listed."""
        sample = await self._registry.SampleRecords(SampleRecordsRequest(count=MAX_PEOPLE))
        people = [list(map(unpack_face, record.faces)) for record in sample.records]
        whose = "the listed people's" if people else "passers-by's"
        people = people or stand_ins(passers_by)
        rate = (await self._site_query()).scope.false_alarm_rate
        conditions = Conditions(sample.listed or len(people), rate, photo=True, final=True)
        recall = await asyncio.to_thread(recall_of_copies, recognizer, people, conditions)
        if recall < (needed := min_recall(recognizer)):
            raise NotReadyError(
                f"the new {recognizer.name} generation was refused: at a false-alarm rate of "
                f"{100 * rate:g}% it recognizes only {recall:.0%} of {whose} own faces once their "
                f"angle and light are changed, where {needed:.0%} is needed. {ADVICE}"
            )

    async def check_active(self, snapshot: Snapshot) -> None:
        """Refuse to search with a generation that matches nobody to their very own face.

        An older release may have built it without `check_new`, or the list may have grown too long
        for it. One match is enough to pass, so this usually costs one search in each process.
        """
        if snapshot.generation == self._checked_generation:
            return
        recognizer = await self._recognizers.get(snapshot.generation)
        if recognizer.needs_calibration and await self._matches_nobody():
            raise NotReadyError(
                f"this site's {recognizer.name} generation matches nobody, not even to the photos "
                f"that they were enrolled with. {ADVICE}"
            )
        self._checked_generation = snapshot.generation

    async def _matches_nobody(self) -> bool:
        sample = await self._registry.SampleRecords(SampleRecordsRequest(count=MAX_PEOPLE))
        query, missed = await self._site_query(), False
        for record in sample.records:
            face = next(each for each in record.faces if not each.averaged)
            (decision,) = await self._matcher(query, [Probe(face)])
            if decision.matches:
                return False
            missed |= decision.verdict is Verdict.UNKNOWN
        return missed

    async def _site_query(self) -> Query:
        """A query at the site's rate against everyone, whatever the caller's scope."""
        query: Query = (await self._queries.PrepareQuery(PrepareQueryRequest())).query
        query.scope.ClearField("watchlists")
        return query
