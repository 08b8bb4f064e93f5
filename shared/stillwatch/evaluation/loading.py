"""Loading a data set, in whichever layout it has. docs/guides/evaluate.md shows each layout."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Dataset, Shot, grouped
from stillwatch.importing.manifest import (
    COLUMNS,
    Entry,
    is_manifest,
    is_video,
    photos_in,
    read_entries,
)
from stillwatch.importing.spreadsheet import read_rows
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.vision.face import Box

CHOKEPOINT_SEQUENCE = re.compile(r"(P\d[EL])_(S\d)_(C\d)(\.\d)?")
BOX_COLUMNS = {"x": ["left"], "y": ["top"], "width": ["w"], "height": ["h"]}
STILL_ROLES = ("still", "gallery", "enroll", "reference")
PROBE_ROLES = ("", "probe", "video", "test")
CALIBRATION_ROLE = "calibration"
PUBLISHED_FRAME_RATE = 30
"""ChokePoint's, which is near enough for COX-S2V too."""


def load_dataset(
    path: Path,
    stills: Path | None = None,
    boxes: Path | None = None,
    passers_by: Path | None = None,
    distractors: Path | None = None,
    tracks: bool = False,
    frame_rate: float | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Dataset:
    """Read a data set in any layout, with the parts that are kept elsewhere.

    `tracks` takes the lone photos in each person's folder as the frames of one recording.
    """
    shots, others = _read(path, encoding, boxes)
    if tracks:
        shots = [_in_recording(shot) for shot in shots]
    if stills is None and is_video(path):
        stills = _child(path.parent, "stills")
        if stills is None:
            raise InvalidInputError(f"{path} needs photos to enroll: give them with --stills")
    if stills:
        shots = _stills(stills, encoding) + [shot for shot in shots if not shot.still]
    if passers_by:
        others = [replace(shot, still=False) for shot in _read(passers_by, encoding)[0]]
    extra_stills = _stills(distractors, encoding) if distractors else []
    extras = grouped(extra_stills, lambda shot: shot.person)
    # Ids mean nothing from one set to the next, so these must not collide with the test's.
    fillers = [replace(first, person=f"distractor/{name}") for name, (first, *_) in extras.items()]
    tested = {(shot.path.resolve(), shot.frame, shot.box) for shot in shots}
    for shot in others + fillers:
        if (shot.path.resolve(), shot.frame, shot.box) in tested:
            raise InvalidInputError(
                f"{shot.path} is in the test, so it cannot also be a passer-by or a distractor"
            )
    dataset = Dataset(path.resolve().name, shots, others, fillers)
    if frame_rate is None and any(shot.cropped for shot in shots):
        frame_rate = PUBLISHED_FRAME_RATE
    return replace(dataset, frame_rate=frame_rate) if frame_rate else dataset


def _read(path: Path, encoding: str, boxes: Path | None = None) -> tuple[list[Shot], list[Shot]]:
    """The shots to test on, and those set aside for calibration."""
    if not path.exists():
        raise InvalidInputError(f"{path} does not exist")
    if is_video(path):
        return _video(path, boxes or path.with_name(f"{path.stem}_faces.csv"), encoding), []
    if boxes:
        raise InvalidInputError(f"face boxes go with a video, and {path} is not one")
    if is_manifest(path):
        return _manifest(path, encoding)
    if path.is_dir():
        if (stills := _child(path, "COX-S2V-Still")) and (video := _child(path, "COX-S2V-Video")):
            return _cox(stills, video), []
        if any(CHOKEPOINT_SEQUENCE.fullmatch(each.name) for each in path.iterdir()):
            return _chokepoint(path), []
        if (stills := _child(path, "stills")) and (probes := _child(path, "probes")):
            generic = _child(path, "generic")
            others = [_in_recording(shot) for shot in _folder(generic)] if generic else []
            probed = [_in_recording(shot) for shot in _folder(probes)]
            return _stills(stills, encoding) + probed, others
    return _folder(path), []


def _child(folder: Path, name: str) -> Path | None:
    matches = (each for each in folder.iterdir() if each.name.lower() == name.lower())
    return next((each for each in matches if each.is_dir()), None)


def _in_recording(shot: Shot) -> Shot:
    return shot if shot.still or shot.recording else replace(shot, recording="1")


def _stills(path: Path, encoding: str) -> list[Shot]:
    shots = _manifest(path, encoding)[0] if is_manifest(path) else _folder(path)
    return [replace(shot, still=True, recording="") for shot in shots]


def _folder(root: Path) -> list[Shot]:
    """A folder inside a person's folder is a recording."""
    shots = [
        Shot(each.person_id, each.path, recording="/".join(each.path.relative_to(root).parts[1:-1]))
        for each in read_entries(root)
        if not is_video(each.path)
    ]
    if not shots:
        raise InvalidInputError(f"{root} holds no photos; to evaluate on a video, name the video")
    return shots


def _chokepoint(root: Path) -> list[Shot]:
    folder = _child(root, "Still") or _child(root, "Stills")
    photos = photos_in(_child(folder, "Neutral") or folder) if folder else []
    shots = [Shot(photo.stem.upper().removeprefix("ID"), photo, still=True) for photo in photos]
    for sequence in sorted(root.iterdir()):
        if sequence.is_dir() and (name := CHOKEPOINT_SEQUENCE.fullmatch(sequence.name)):
            camera = f"{name[1]}_{name[3]}"
            shots += _crops(sequence, camera)
    return shots


def _cox(stills: Path, video: Path) -> list[Shot]:
    shots = [Shot(photo.stem.rpartition("_")[0], photo, still=True) for photo in photos_in(stills)]
    for camera in sorted(filter(Path.is_dir, video.iterdir())):
        shots += _crops(camera, camera.name)
    return shots


def _crops(folder: Path, camera: str) -> list[Shot]:
    """A folder of frames for each person. Whole frames, which lie beside those, are left out."""
    return [
        Shot(
            photo.parent.name,
            photo,
            recording=str(photo.parent.parent.relative_to(folder.parent)),
            camera=camera,
            cropped=True,
        )
        for photo in photos_in(folder)
        if photo.parent != folder and not CHOKEPOINT_SEQUENCE.fullmatch(photo.parent.name)
    ]


def _video(video: Path, boxes: Path, encoding: str) -> list[Shot]:
    if not boxes.exists():
        raise InvalidInputError(
            f"{video} needs face boxes, and {boxes} does not exist: give --boxes a CSV file "
            "with the columns frame, person, x, y, width and height"
        )
    columns = {"id": COLUMNS["id"], "frame": ["frame_number", "frame_index"], **BOX_COLUMNS}
    shots = _shots(
        Entry(
            row.cells.get("id", ""),
            video,
            extra=row.cells,
            origin=f"{boxes}, line {row.line}",
            error=row.error or ("" if "id" in row.cells else "the row names no person"),
        )
        for row in read_rows(boxes, columns, list(columns), encoding)
    )
    if not shots:
        raise InvalidInputError(f"{boxes} has no rows under its header")
    return shots


def _manifest(path: Path, encoding: str) -> tuple[list[Shot], list[Shot]]:
    entries = read_entries(path, encoding)
    aside = [each.extra.get("role", "").lower() == CALIBRATION_ROLE for each in entries]
    tested = _shots(each for each, is_aside in zip(entries, aside, strict=True) if not is_aside)
    others = _shots(each for each, is_aside in zip(entries, aside, strict=True) if is_aside)
    if both := {shot.person for shot in tested} & {shot.person for shot in others}:
        raise InvalidInputError(
            f"{path}: {min(both)!r} is in both the test and the calibration; choose one"
        )
    groups = {shot.person: shot.group for shot in reversed(tested) if shot.group}
    return [replace(s, group=s.group or groups.get(s.person, "")) for s in tested], others


def _shots(entries: Iterable[Entry]) -> list[Shot]:
    """One bad row is an error, since a figure from part of a data set would mislead."""
    shots = []
    for entry in entries:
        try:
            shots.append(_shot(entry))
        except InvalidInputError as error:
            raise InvalidInputError(f"{entry.origin}: {error}") from None
    return sorted(shots, key=lambda shot: shot.frame or 0)


def _shot(entry: Entry) -> Shot:
    if entry.error:
        raise InvalidInputError(entry.error)
    cells, in_video = entry.extra, is_video(entry.path)
    role = cells.get("role", "").lower()
    if role not in (*STILL_ROLES, *PROBE_ROLES, CALIBRATION_ROLE):
        raise InvalidInputError(f"the role is {role!r}; it can be still, probe or calibration")
    box = None
    if any(name in cells for name in BOX_COLUMNS):
        box = Box(*(_number(cells, name) for name in BOX_COLUMNS))
        if min(box.width, box.height) <= 0:
            raise InvalidInputError("the box's width and height have to be above 0")
    frame = _number(cells, "frame") if in_video or "frame" in cells else None
    if frame is not None and (frame < 0 or not frame.is_integer()):
        raise InvalidInputError(f"the frame is {cells['frame']!r}; frames count from 0")
    recording = cells.get("recording") or cells.get("track", "")
    return Shot(
        entry.person_id,
        entry.path,
        still=role in STILL_ROLES,
        recording=f"{entry.path}:{recording}" if in_video else recording,
        camera=cells.get("camera", ""),
        group=cells.get("group", ""),
        condition=cells.get("condition", "").lower(),
        frame=None if frame is None else int(frame),
        box=box,
    )


def _number(cells: Mapping[str, str], column: str) -> float:
    text = cells.get(column, "")
    if not text:
        raise InvalidInputError(f"the row has no {column}")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise InvalidInputError(
            f"the {column} is {text!r}, whose comma may mark thousands or decimals; "
            f"write {text.replace(',', '')} or {text.replace(',', '.')}"
        )
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InvalidInputError(f"the {column} is {text!r}, which is not a plain number")
    return number
