"""Reports a live video's passers-by to the registry: how many there were, and their scores."""

import math
import time
from collections import deque
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.errors import TRANSIENT
from stillwatch.extractor.track_state import TrackState
from stillwatch.v1.internal_pb2 import TopScores
from stillwatch.v1.registry_pb2 import CountPassersByRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.v1.types_pb2 import VERDICT_UNKNOWN

MAX_SCORES = 10_000
"""The most that are kept while the registry is down. The measurement can do without the oldest."""

SCORES_PER_REPORT = 20
TIMEOUT_SECONDS = 1.0


class PassersBy:
    """Holds those who have not been reported yet. A report that fails is added to the next."""

    def __init__(self, bus: Bus, camera: str) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._camera = camera
        self._generation = self._unmatched = 0
        self._scores: deque[TopScores] = deque(maxlen=MAX_SCORES)
        self._reported_at = -math.inf

    def add(self, ended: TrackState) -> None:
        self._unmatched += ended.best_verdict == VERDICT_UNKNOWN
        evidence = ended.evidence
        if evidence.HasField("top_scores") and evidence.generation >= self._generation:
            if evidence.generation > self._generation:
                self._generation = evidence.generation
                self._scores.clear()
            self._scores.append(evidence.top_scores)

    async def report_promptly(self) -> None:
        if self._unmatched or len(self._scores) >= SCORES_PER_REPORT:
            await self._report()

    async def report_every(self, seconds: float) -> None:
        if (self._unmatched or self._scores) and time.monotonic() - self._reported_at >= seconds:
            await self._report()

    async def _report(self) -> None:
        self._reported_at = time.monotonic()
        request = CountPassersByRequest(
            count=self._unmatched,
            camera=self._camera,
            generation=self._generation,
            scores=self._scores,
        )
        with suppress(*TRANSIENT):
            await self._registry.CountPassersBy(request, timeout=TIMEOUT_SECONDS)
            self._unmatched = self._generation = 0
            self._scores.clear()
