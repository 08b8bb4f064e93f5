"""Telling the registry of a live video's passers-by: their number, and their scores."""

from collections import deque
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.errors import TRANSIENT
from stillwatch.v1.fusion_pb2 import Evidence
from stillwatch.v1.internal_pb2 import TopScores
from stillwatch.v1.registry_pb2 import CountPassersByRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub

MAX_SCORES = 10_000
"""Held while the registry is away. The measurement does as well without the oldest."""


class PassersBy:
    """Those who have not been reported yet."""

    def __init__(self, bus: Bus, camera: str) -> None:
        self._registry = QueryServiceStub(bus.channel())
        self._camera = camera
        self._generation = 0
        self.unmatched = 0
        self.scores: deque[TopScores] = deque(maxlen=MAX_SCORES)

    def add(self, evidence: Evidence, *, unmatched: bool) -> None:
        self.unmatched += unmatched
        if evidence.HasField("top_scores") and evidence.generation >= self._generation:
            if evidence.generation > self._generation:
                self._generation = evidence.generation
                self.scores.clear()
            self.scores.append(evidence.top_scores)

    async def report(self, seconds: float) -> None:
        """What cannot be reported within that time goes with the next report."""
        request = CountPassersByRequest(
            count=self.unmatched,
            camera=self._camera,
            generation=self._generation,
            scores=self.scores,
        )
        with suppress(*TRANSIENT):
            await self._registry.CountPassersBy(request, timeout=seconds)
            self.unmatched = self._generation = 0
            self.scores.clear()
