"""Having a camera's faces judged while it goes on, and keeping them through an outage."""

import asyncio
import logging
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import retry
from stillwatch.errors import TRANSIENT, NotFoundError, NotReadyError, StillwatchError
from stillwatch.extractor.verdicts import REGISTRY_SECONDS, Judged, Judgments, Verdicts
from stillwatch.v1 import fusion_pb2
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.types_pb2 import VERDICT_TOO_POOR
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Update

MAX_HELD_BYTES = 256 * 2**20
"""For all of an extractor's cameras. Past it, each keeps only its USUAL_FACES."""

USUAL_FACES = 30
"""About as many as a busy second brings."""

MAX_DELAY_SECONDS = 2.0
"""Faces that wait longer than this, while fusion is answering, show that it cannot keep up.

Their number would not: a crowd brings many at once, most of which a match makes needless.
"""

OUTAGE_SECONDS = 2.0
"""With no answer for this long, the faces that pile up are an outage's."""

MENDABLE = (*TRANSIENT, NotReadyError, NotFoundError)
"""These pass, or an operator can mend them, so the faces wait."""

ATTEMPTS = 5
"""After any other error, which may be the face's own fault."""

COUNT_SECONDS = 20.0
"""Between two counts of a camera's passers-by, each of which is a write to the database."""

MAX_BLIND_SECONDS, REDISCOVERY_SECONDS = 60.0, 2.0
"""A visit outlasts a camera's blindness of up to the first, if found again within the second."""

log = logging.getLogger(__name__)


@dataclass
class Room:
    """The memory left for waiting faces."""

    free_bytes: int = MAX_HELD_BYTES


class Backlog(Verdicts):
    def __init__(
        self, bus: Bus, terms: PrepareQueryRequest, source: str, gap: float, room: Room
    ) -> None:
        super().__init__(bus, terms, source, Sampling(), gap)
        self._room = room
        self._held_bytes = 0
        self._added, self._emptied = asyncio.Event(), asyncio.Event()
        self._answered_at = self._counted_at = -math.inf
        self._added_at: deque[float] = deque()
        """Its last items are the times of the frames that are waiting."""
        self._outage_delay = 0.0
        """The least that faces have waited since the last outage."""
        self._blind_from = self._blind_until = 0.0
        self.waiting_faces = 0
        self.lost_faces = 0
        self.usable: deque[bool] = deque(maxlen=100)
        """Whether each of the latest tracks had a face good enough to judge."""
        self.problem = ""

    @property
    def overloaded(self) -> bool:
        """Fusion answers, but more slowly than faces come, so the camera should drop frames."""
        answering = time.monotonic() - self._answered_at < OUTAGE_SECONDS
        return answering and self._delay > self._outage_delay + MAX_DELAY_SECONDS

    @property
    def _delay(self) -> float:
        return time.monotonic() - self._added_at[-len(self._waiting)] if self._waiting else 0

    def add(self, updates: list[Update]) -> None:
        if self._room.free_bytes <= 0 and self.waiting_faces >= USUAL_FACES:
            self.lost_faces += sum(bool(each.look and not each.look.spare) for each in updates)
            waiting = (update.track for each in self._waiting for update in each)
            known = {*self._tracks, *self._joined, *waiting}
            ends = (update for update in updates if update.ended and update.track in known)
            updates = [replace(update, look=None) for update in ends]
        self._account(updates, 1)
        frames = len(self._waiting)
        while len(self._added_at) > frames:
            self._added_at.popleft()
        super().add(updates)
        self._added_at += [time.monotonic()] * (len(self._waiting) - frames)
        if self._waiting:
            self._emptied.clear()
            self._added.set()

    def was_blind(self, since: float) -> None:
        """The camera has just come back. Whoever was in view, and still is, has not left."""
        if (now := time.time()) - since < MAX_BLIND_SECONDS:
            self._blind_from, self._blind_until = since, now

    async def judge_for_ever(self) -> None:
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(COUNT_SECONDS):
                        await self._added.wait()
                self._added.clear()
                await self.settle()
                # Watchers get the alerts from the registry.
                self.alerts, self.decisions = [], []
                if not self._waiting:
                    self._emptied.set()
        finally:
            self._room.free_bytes += self._held_bytes

    async def emptied(self) -> None:
        if self._waiting:
            await self._emptied.wait()

    def _account(self, updates: list[Update], sign: int) -> None:
        sizes = [update.look.face.crop.nbytes for update in updates if update.look]
        self.waiting_faces += sign * len(sizes)
        self._held_bytes += sign * sum(sizes)
        self._room.free_bytes -= sign * sum(sizes)

    async def _judge(self, updates: list[Update]) -> None:
        await super()._judge(updates)
        self._account(updates, -1)
        after_outage = time.monotonic() - self._answered_at >= OUTAGE_SECONDS
        if after_outage or self._delay < self._outage_delay:
            self._outage_delay = self._delay
        self._answered_at = time.monotonic()

    async def _count_passers_by(self) -> None:
        due = time.monotonic() - self._counted_at >= COUNT_SECONDS
        if due and (self._passers_by.unmatched or self._passers_by.scores):
            self._counted_at = time.monotonic()
            await self._passers_by.report(REGISTRY_SECONDS)

    def _end(self, judged: Judged) -> None:
        super()._end(judged)
        self.usable.append(judged.best != VERDICT_TOO_POOR)

    def _news(self, update: Update) -> fusion_pb2.TrackUpdate | None:
        news = super()._news(update)
        if news and abs(news.first_seen - self._blind_until) <= REDISCOVERY_SECONDS:
            # The registry has heard of everyone then in view within a third of the gap.
            news.first_seen = min(news.first_seen, self._blind_from + self._gap / 2)
        return news

    async def _insist(self, request: fusion_pb2.JudgeTracksRequest) -> Judgments:
        for attempt in range(ATTEMPTS):
            with suppress(StillwatchError):
                return await retry(lambda: self._ask(request), MENDABLE, math.inf)
            await asyncio.sleep(0.1 * 2**attempt)
        self.lost_faces += sum(news.HasField("face") for news in request.tracks)
        return [fusion_pb2.TrackDecision(evidence=news.evidence) for news in request.tracks]

    async def _ask(self, request: fusion_pb2.JudgeTracksRequest) -> Judgments:
        try:
            judgments = await super()._ask(request)
        except StillwatchError as error:
            if not self.problem:
                facts = {"camera": self._terms.scope.camera, "cause": str(error)}
                log.warning("a camera's faces are waiting", extra=facts)
            self.problem = f"its faces cannot be judged: {error}"
            raise
        self.problem = ""
        return judgments

    async def _refresh_query(self) -> None:
        """Without the registry, the last snapshot serves."""
        if not self._query.HasField("snapshot"):
            return await super()._refresh_query()
        with suppress(*TRANSIENT, TimeoutError):
            async with asyncio.timeout(REGISTRY_SECONDS):
                await super()._refresh_query()
        self._query_time = time.monotonic()
        return None
