"""Screens the video of one Screen call: frames go in, and alerts and a summary come out."""

import time
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from functools import partial

from stillwatch.bus.bus import Bus
from stillwatch.extractor.footage import Footage
from stillwatch.extractor.passers_by import PassersBy
from stillwatch.extractor.queries import QueryCache
from stillwatch.extractor.sending import to_fusion, with_brief_retries
from stillwatch.extractor.track_matcher import TrackMatcher
from stillwatch.extractor.visit_clock import VisitClock
from stillwatch.messages.wire import pack_box
from stillwatch.v1 import recognition_pb2 as api
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_TOO_POOR, VERDICT_UNKNOWN
from stillwatch.vision.media.video import Frame
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner, Update

PROGRESS_SECONDS = 0.25


class Screening:
    def __init__(
        self, bus: Bus, search: PrepareQueryRequest, source: str, sampling: Sampling, gap: float
    ) -> None:
        self._live, camera = search.live, search.scope.camera
        send = to_fusion(bus, QueryCache(bus, search).get, source, camera if self._live else "")
        self.matcher = TrackMatcher(with_brief_retries(send), VisitClock(gap, self._live), sampling)
        self._passers_by = PassersBy(bus, camera)

    async def match(self, updates: list[Update]) -> None:
        for each_round in self.matcher.plan(updates):
            for state in await self.matcher.match(each_round):
                if self._live:
                    self._passers_by.add(state)
        await self._passers_by.report_promptly()

    async def events(
        self, footage: Footage, scanner: Scanner, summary: api.Summary, with_tracks: bool
    ) -> AsyncGenerator[api.ScreenResponse]:
        """Fusion works while the next frame is decoded, and has answered before that is scanned.

        The result therefore does not depend on how fast the services are.
        """
        reported, upcoming = 0.0, footage.read_ahead()
        while True:
            for track, state in self.matcher.states.items():
                scanner.set_matched(track, state.matched)
            index, updates = await footage.run(partial(_scan, scanner, upcoming))
            upcoming = footage.read_ahead()
            progress = api.Progress(frame=footage.video.frames_read if index is None else index)
            await self.match(updates)
            alerts, verdicts = self.matcher.take_results()
            summary.alerts += len(alerts)
            for alert in alerts:
                yield api.ScreenResponse(alert=alert)
            if with_tracks:
                progress.verdicts.extend(verdicts)
                for track in () if index is None else scanner.visible:
                    progress.tracks.add(track=track.number, box=pack_box(track.box))
            if with_tracks or time.monotonic() - reported >= PROGRESS_SECONDS:
                progress.frames, reported = footage.video.length, time.monotonic()
                yield api.ScreenResponse(progress=progress)
            if index is None:
                break
        summary.frames, summary.damage = footage.video.frames_read, footage.video.damage
        ended = self.matcher.ended
        summary.tracks, summary.too_poor = ended.total(), ended[VERDICT_TOO_POOR]
        summary.unknown, summary.matched = ended[VERDICT_UNKNOWN], ended[VERDICT_MATCH]


def _scan(scanner: Scanner, upcoming: Future[Frame | None]) -> tuple[int | None, list[Update]]:
    """The frame's index, or None past the end, and its updates. The frame is freed on return."""
    frame = upcoming.result()
    return (frame.index, scanner.scan(frame)) if frame else (None, scanner.finish())
