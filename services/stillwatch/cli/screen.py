"""`stillwatch screen`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.connection import connect, scope_of
from stillwatch.cli.options import CameraName, Json, Lists, Rate, Server, check_writable
from stillwatch.cli.output import (
    Output,
    counted,
    describe_match,
    local_time,
    percent,
    progress_bars,
    who,
)
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.validation.addresses import redacted_address

if TYPE_CHECKING:
    from stillwatch.v1.alerts_pb2 import Alert
    from stillwatch.v1.recognition_pb2 import Summary


def screen(
    source: Annotated[
        str, typer.Argument(help="A video, a folder of frames, or an rtsp:// or http:// address.")
    ],
    annotate: Annotated[
        Path | None, typer.Option(metavar="OUT.MP4", help="Write a copy with the faces marked.")
    ] = None,
    frame_rate: Annotated[
        float, typer.Option(min=0.001, max=1000, metavar="FPS", help="Of a folder of frames.")
    ] = 30,
    lists: Lists = None,
    rate: Rate = "",
    camera: CameraName = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Raise one alert for each listed person who passes. A summary follows, on standard error."""
    # Treat a mistyped address as an address: "no such file" would print its password.
    mistyped = bool(re.search(r":.*[@?=]", source)) and not os.path.exists(source)  # noqa: PTH110
    scope, live = scope_of(lists, rate, camera), "://" in source or mistyped
    name = redacted_address(source) if live else source
    if annotate:
        _check_annotating(source, annotate, live)
    with connect(server, as_json) as (client, output), progress_bars() as progress:
        reports, frames = [], 0
        events = client.screen(source, scope, frame_rate=frame_rate, include_tracks=bool(annotate))
        try:
            for event in events:
                if event.HasField("alert"):
                    output.result(describe_alert(event.alert), event.alert)
                elif event.HasField("summary"):
                    progress("Screening", 1)
                    frames = event.summary.frames
                    _summarize(event.summary, name, output)
                else:
                    reports += [event.progress] if annotate else []
                    frame, length = event.progress.frame, event.progress.frames
                    progress("Screening", min(frame / length, 0.999) if length else 0)
        except (InvalidInputError, TooLargeError) as error:
            output.failure(name, error)
            return
        if annotate:
            from stillwatch.cli.annotation import write_annotated

            for index in write_annotated(Path(source), frame_rate, reports, annotate):
                progress("Annotating", (index + 1) / max(frames, 1))
            output.note(f"Wrote {annotate}")


def describe_alert(alert: Alert) -> str:
    minutes, seconds = divmod(round(alert.seconds, 1), 60)
    time = f"{minutes:.0f}:{seconds:04.1f} (frame {alert.frame})"
    if alert.HasField("seen_time"):
        time = local_time(alert.seen_time)
    place = alert.camera or alert.source
    return f"ALERT {who(alert)} in {place} at {time}, {describe_match(alert, alert.close_matches)}"


def _summarize(summary: Summary, name: str, output: Output) -> None:
    output.note(
        f"{counted(summary.people_listed, 'person', 'people')} listed. "
        f"{counted(summary.tracks, 'track')} in {counted(summary.frames, 'frame')}: "
        f"{summary.too_poor:,} too poor to judge, {summary.unknown:,} unknown, "
        f"{summary.matched:,} matched. {counted(summary.alerts, 'alert')}, "
        f"at a false-alarm rate of at most {percent(summary.false_alarm_rate)} a passer-by."
    )
    if not summary.people_listed:
        output.note("Nobody is listed, so nobody could match: run `stillwatch enroll PHOTO...`")
    if summary.damage:
        output.failure(name, f"part of it was not screened: {summary.damage}")


def _check_annotating(source: str, target: Path, live: bool) -> None:
    if live:
        raise InvalidInputError("--annotate works on a video or a folder of frames, not a stream")
    check_writable(target)
    if target.exists() and Path(source).exists() and target.samefile(source):
        raise InvalidInputError("--annotate would overwrite the video itself")
    if target.suffix.lower() not in (".mp4", ".mkv", ".mov"):
        raise InvalidInputError("--annotate writes a file ending in .mp4, .mkv or .mov")
