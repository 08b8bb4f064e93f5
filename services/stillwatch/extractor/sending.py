"""Sends track updates to fusion, with one of two retry policies."""

import asyncio
import logging
import math
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import retry
from stillwatch.errors import TRANSIENT, NotFoundError, NotReadyError, StillwatchError
from stillwatch.v1.fusion_pb2 import MatchTracksRequest, TrackDecision, TrackUpdate
from stillwatch.v1.fusion_pb2_grpc import FusionServiceStub
from stillwatch.v1.internal_pb2 import Query

RETRY_SECONDS = 10.0
"""Long enough for another replica to take a dead one's place."""

RECOVERABLE = (*TRANSIENT, NotReadyError, NotFoundError)
"""These errors end by themselves or when an operator acts, so a camera's faces wait them out."""

MAX_ATTEMPTS = 5
"""The limit after any other error, which the face itself may be causing."""

type Send = Callable[[list[TrackUpdate]], Awaitable[Sequence[TrackDecision]]]

log = logging.getLogger(__name__)


def to_fusion(bus: Bus, query: Callable[[], Awaitable[Query]], source: str, camera: str) -> Send:
    """Makes one attempt, with the current query. `camera` is empty unless the video is live."""
    fusion = FusionServiceStub(bus.channel())
    # A camera's visits outlast a reconnection, but a recording's belong to one screening.
    place = camera or uuid.uuid4().hex

    async def send(tracks: list[TrackUpdate]) -> Sequence[TrackDecision]:
        request = MatchTracksRequest(
            query=await query(), place=place, source=source, tracks=tracks, measure=bool(camera)
        )
        return (await fusion.MatchTracks(request)).decisions

    return send


def with_brief_retries(send: Send) -> Send:
    """For a Screen call, whose caller should hear of an outage."""
    return lambda tracks: retry(lambda: send(tracks), TRANSIENT, RETRY_SECONDS)


class OutageRetries:
    """For a camera, which waits out an outage of any length and never fails."""

    def __init__(self, send: Send, camera: str) -> None:
        self._send, self._camera = send, camera
        self.problem = ""
        self.lost_faces = 0

    async def send(self, tracks: list[TrackUpdate]) -> Sequence[TrackDecision]:
        for attempt in range(MAX_ATTEMPTS):
            with suppress(StillwatchError):
                return await retry(lambda: self._attempt(tracks), RECOVERABLE, math.inf)
            await asyncio.sleep(0.1 * 2**attempt)
        self.lost_faces += sum(track.HasField("face") for track in tracks)
        return [TrackDecision(evidence=track.evidence) for track in tracks]

    async def _attempt(self, tracks: list[TrackUpdate]) -> Sequence[TrackDecision]:
        try:
            decisions = await self._send(tracks)
        except StillwatchError as error:
            if not self.problem:
                facts = {"camera": self._camera, "cause": str(error)}
                log.warning("a camera's faces are waiting", extra=facts)
            self.problem = f"its faces cannot be judged: {error}"
            raise
        self.problem = ""
        return decisions
