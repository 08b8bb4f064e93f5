"""Screening one video: frames in, alerts and a summary out."""

import time
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from functools import partial

from stillwatch.extractor.footage import Footage
from stillwatch.extractor.verdicts import Verdicts
from stillwatch.messages.wire import pack_box
from stillwatch.v1 import recognition_pb2 as api
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_TOO_POOR, VERDICT_UNKNOWN
from stillwatch.vision.media.video import Frame
from stillwatch.vision.tracks.scanning import Scanner, Update

PROGRESS_SECONDS = 0.25


async def screen(
    footage: Footage, scanner: Scanner, verdicts: Verdicts, summary: api.Summary, with_tracks: bool
) -> AsyncGenerator[api.ScreenResponse]:
    """Fusion judges while the next frame is decoded, and has answered before it is scanned.

    The result therefore does not depend on how fast the services are.
    """
    reported, upcoming = 0.0, footage.read_ahead()
    while True:
        for track, matched in verdicts.matched().items():
            scanner.set_matched(track, matched)
        index, updates = await footage.run(partial(_scan, scanner, upcoming))
        upcoming = footage.read_ahead()
        verdicts.add(updates)
        progress = api.Progress(frame=footage.video.frames_read if index is None else index)
        await verdicts.settle()
        alerts, decisions = verdicts.alerts, verdicts.decisions
        verdicts.alerts, verdicts.decisions = [], []
        summary.alerts += len(alerts)
        for alert in alerts:
            yield api.ScreenResponse(alert=alert)
        if with_tracks:
            progress.verdicts.extend(decisions)
            for track in () if index is None else scanner.visible:
                progress.tracks.add(track=track.number, box=pack_box(track.box))
        if with_tracks or time.monotonic() - reported >= PROGRESS_SECONDS:
            progress.frames, reported = footage.video.length, time.monotonic()
            yield api.ScreenResponse(progress=progress)
        if index is None:
            break
    summary.frames, summary.damage = footage.video.frames_read, footage.video.damage
    summary.tracks = verdicts.ended.total()
    summary.too_poor = verdicts.ended[VERDICT_TOO_POOR]
    summary.unknown = verdicts.ended[VERDICT_UNKNOWN]
    summary.matched = verdicts.ended[VERDICT_MATCH]


def _scan(scanner: Scanner, upcoming: Future[Frame | None]) -> tuple[int | None, list[Update]]:
    """The frame's index, or None past the end, and its news. Its memory is free for the next."""
    frame = upcoming.result()
    return (frame.index, scanner.scan(frame)) if frame else (None, scanner.finish())
