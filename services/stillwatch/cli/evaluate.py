"""`stillwatch evaluate`: accuracy reports on labeled faces."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from stillwatch.cli.options import Encoding, Json, check_writable, parse_option, parse_rate
from stillwatch.cli.output import progress_bars
from stillwatch.errors import InvalidInputError
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.private_files import write_private
from stillwatch.vision.detectors.detector import DetectorName, load_detector

if TYPE_CHECKING:
    from stillwatch.evaluation.report.content import Report
    from stillwatch.evaluation.result import Result
    from stillwatch.evaluation.study import Study


def _option(description: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=description, **settings)


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            help="A folder per person, a CSV manifest, a ChokePoint or COX-S2V folder, or a video."
        ),
    ],
    protocol: Annotated[
        str, _option("screening, or a paper's: esvm, gabor or eigenfaces.", metavar="NAME")
    ] = "screening",
    recognizer: Annotated[
        str | None, _option("The one to screen with, if not STILLWATCH_RECOGNIZER.", metavar="NAME")
    ] = None,
    option: Annotated[
        list[str] | None, _option("One of the recognizer's options.", metavar="NAME=VALUE")
    ] = None,
    detector: Annotated[DetectorName | None, _option("If not STILLWATCH_DETECTOR.")] = None,
    stills: Annotated[
        Path | None, _option("The photos to enroll, if not each person's first.")
    ] = None,
    boxes: Annotated[
        Path | None, _option("A video's faces, as CSV: frame, person, x, y, width, height.")
    ] = None,
    passers_by: Annotated[Path | None, _option("Other people, to calibrate on.")] = None,
    distractors: Annotated[Path | None, _option("Other people, to lengthen the list.")] = None,
    tracks: Annotated[
        bool, _option("Each person's photos are the frames of one recording.", "--tracks")
    ] = False,
    frame_rate: Annotated[
        float | None, _option("Of recordings kept as photos.", min=0.01, metavar="FPS")
    ] = None,
    framing: Annotated[
        Literal["photo", "head", "inner"] | None,
        _option("Whole photos, or crops of the head or the inner face. Guessed if not given."),
    ] = None,
    realign: Annotated[
        bool, _option("Let the detector correct the landmarks of crops.", "--realign")
    ] = False,
    listed: Annotated[
        list[int] | None, _option("A list size; repeat for several.", min=1, metavar="PEOPLE")
    ] = None,
    false_alarm_rate: Annotated[
        list[str] | None, _option("Such as 0.3%; repeat for several.", metavar="RATE")
    ] = None,
    scale: Annotated[
        list[float] | None,
        _option(
            "Shrink the probes, such as by 0.25; repeat for several.",
            min=0.01,
            max=1,
            metavar="SHARE",
        ),
    ] = None,
    calibration_people: Annotated[
        int | None, _option("Set this many people aside to calibrate on.", min=0, metavar="PEOPLE")
    ] = None,
    repeats: Annotated[int | None, _option("How many random splits.", min=1, metavar="N")] = None,
    seed: Annotated[int, _option("The same seed gives the same splits.", min=0, metavar="N")] = 0,
    html: Annotated[Path | None, _option("Also write a report with plots to this file.")] = None,
    encoding: Encoding = DEFAULT_ENCODING,
    as_json: Json = False,
) -> None:
    """Measure misses and false alarms on labeled faces. It reads and changes no site."""
    from stillwatch.evaluation.face_cache import FaceCache
    from stillwatch.evaluation.loading import load_dataset
    from stillwatch.evaluation.protocols import load_protocol
    from stillwatch.evaluation.study import Study
    from stillwatch.settings import read_settings

    settings = read_settings()
    run = load_protocol(protocol)
    if protocol != "screening":
        if false_alarm_rate or scale or recognizer not in (None, protocol):
            raise InvalidInputError(
                "--recognizer, --false-alarm-rate and --scale go with the screening protocol, "
                f"not with {protocol}"
            )
        recognizer = protocol
    recognizer, detector = recognizer or settings.recognizer, detector or settings.detector
    configured = settings.recognizer_options if recognizer == settings.recognizer else {}
    options = configured | dict(map(parse_option, option or []))
    rates = [parse_rate(each) for each in false_alarm_rate or []]
    if html:
        check_writable(html)
    dataset = load_dataset(
        data, stills, boxes, passers_by, distractors, tracks, frame_rate, encoding
    )
    with progress_bars() as progress:
        study = Study(
            dataset,
            FaceCache(load_detector(detector, settings.model_files), framing, realign, progress),
            settings.model_files,
            recognizer,
            options,
            repeats,
            listed or (),
            rates or (settings.false_alarm_rate, 0.01, 0.05),
            calibration_people,
            scale or (1,),
            seed,
            progress,
        )
        report = _report(study, run(study), protocol, detector)
    _show(report, as_json, html)


def _report(study: Study, result: Result, protocol: str, detector: str) -> Report:
    from importlib.metadata import version

    from stillwatch.evaluation.report.content import Report

    facts: dict[str, str | int] = {"protocol": protocol, "recognizer": study.recognizer}
    if study.options:
        facts["options"] = json.dumps(study.options)
    facts |= {
        "detector": detector,
        "people": len(study.dataset.people),
        "pictures_used": len(study.faces),
        "pictures_with_no_face": len(study.faces.faceless),
        "seed": study.seed,
        "version": version("stillwatch"),
    }
    return Report(
        replace(result, notes=[*result.notes, *study.faces.notes()]), study.dataset.name, facts
    )


def _show(report: Report, as_json: bool, html: Path | None) -> None:
    from rich.console import Console

    from stillwatch.evaluation.report.terminal import for_terminal

    if as_json:
        print(report.to_json())
    else:
        console = Console()
        # In a file or a pipe, a wide table is better than one whose cells are folded.
        console.width = console.width if console.is_terminal else max(console.width, 120)
        console.print(for_terminal(report))
    if html:
        from stillwatch.evaluation.report.page import as_html

        write_private(html, as_html(report).encode())
        typer.echo(f"Wrote {html}", err=True)
