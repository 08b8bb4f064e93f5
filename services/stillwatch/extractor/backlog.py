"""Matches a camera's faces in the background, so that the camera never waits for fusion."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stillwatch.bus.bus import Bus
from stillwatch.extractor.buffer import MemoryBudget, UpdateBuffer
from stillwatch.extractor.overload import OverloadDetector
from stillwatch.extractor.passers_by import PassersBy
from stillwatch.extractor.queries import QueryWatcher
from stillwatch.extractor.sending import OutageRetries, to_fusion
from stillwatch.extractor.track_matcher import TrackMatcher
from stillwatch.extractor.visit_clock import VisitClock
from stillwatch.v1.cameras_pb2 import Camera, CameraStatus
from stillwatch.v1.types_pb2 import VERDICT_TOO_POOR, Scope
from stillwatch.validation.addresses import redacted_address
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Update

COUNT_SECONDS = 20.0
"""The shortest time between a camera's reports of passers-by. Each is a write to the database."""


class Backlog:
    def __init__(
        self, bus: Bus, camera: Camera, gap: float, queries: QueryWatcher, budget: MemoryBudget
    ) -> None:
        name, source = camera.camera_id, redacted_address(camera.address)
        self._scope, self._queries = Scope(camera=name, watchlists=camera.watchlists), queries
        self._retries = OutageRetries(
            to_fusion(bus, partial(queries.get, name), source, name), name
        )
        self.clock = VisitClock(gap, live=True)
        self.matcher = TrackMatcher(self._retries.send, self.clock, Sampling())
        self._buffer, self._load = UpdateBuffer(budget), OverloadDetector()
        self._passers_by = PassersBy(bus, name)
        self._added, self._emptied = asyncio.Event(), asyncio.Event()
        self._dropped_faces = 0
        self._usable: deque[bool] = deque(maxlen=100)
        """Whether each of the latest tracks had a face good enough to match."""

    @property
    def overloaded(self) -> bool:
        """Fusion answers, but more slowly than faces come, so the camera should drop frames."""
        return self._load.overloaded(self._buffer.delay)

    def status(self) -> CameraStatus:
        return CameraStatus(
            problem=self._retries.problem,
            waiting_faces=self._buffer.faces,
            lost_faces=self._dropped_faces + self._retries.lost_faces,
            tracks=self.matcher.ended.total(),
            usable_share=sum(self._usable) / len(self._usable) if self._usable else None,
        )

    def add(self, updates: list[Update]) -> None:
        """Queue one frame's updates. With the buffer full, only ends of known tracks are kept."""
        if self._buffer.full:
            self._dropped_faces += sum(
                bool(each.sample and not each.sample.spare) for each in updates
            )
            waiting = (update.track for update in self._buffer)
            known = {*self.matcher.states, *self.matcher.joined, *waiting}
            ends = (update for update in updates if update.ended and update.track in known)
            updates = [replace(update, sample=None) for update in ends]
        for each_round in self.matcher.plan(updates, self._buffer):
            self._buffer.append(each_round)
            self._emptied.clear()
            self._added.set()

    async def run(self) -> None:
        try:
            with self._queries.watching(self._scope):
                while True:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._added.wait(), COUNT_SECONDS)
                    self._added.clear()
                    await self._match_buffered()
                    await self._passers_by.report_every(COUNT_SECONDS)
                    if not self._buffer:
                        self._emptied.set()
        finally:
            while self._buffer:
                self._buffer.drop_oldest()

    async def emptied(self) -> None:
        if self._buffer:
            await self._emptied.wait()

    async def _match_buffered(self) -> None:
        while self._buffer:
            for state in await self.matcher.match(self._buffer.oldest()):
                self._passers_by.add(state)
                self._usable.append(state.best_verdict != VERDICT_TOO_POOR)
            self._load.note_answer(self._buffer.delay)
            self._buffer.drop_oldest()
            # These are discarded, since a camera's alerts reach their watchers from the registry.
            self.matcher.take_results()
