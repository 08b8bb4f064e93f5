"""Drawing a screening's tracks on a copy of its video."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError
from stillwatch.importing.files import photo_bytes
from stillwatch.importing.manifest import photos_in
from stillwatch.private_files import private_file
from stillwatch.v1.recognition_pb2 import Progress, TrackVerdict
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_TOO_POOR, VERDICT_UNKNOWN
from stillwatch.vision.face import Box
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Frame, Video
from stillwatch.vision.media.video_writer import VideoWriter

# In blue, green, red order, as the frames are.
COLORS = {
    VERDICT_MATCH: (40, 40, 220),
    VERDICT_UNKNOWN: (90, 90, 90),
    VERDICT_TOO_POOR: (0, 130, 190),
}
LABELS = {VERDICT_UNKNOWN: "unknown", VERDICT_TOO_POOR: "too poor"}


def write_annotated(
    source: Path, frame_rate: float, reports: Sequence[Progress], target: Path
) -> Iterator[int]:
    """Write the annotated copy, and yield each frame's index as it is written."""
    marks = marks_by_frame(reports)
    frames: Iterable[Frame]
    if source.is_dir():
        frames = _photos(source, frame_rate)
    else:
        frames = video = Video(source, math.inf)
        frame_rate = video.rate
    with private_file(target) as draft, TemporaryDirectory() as folder:
        # The suffix chooses the container, and a draft has none.
        link = Path(folder, f"draft{target.suffix}")
        link.symlink_to(draft)
        with VideoWriter(link, frame_rate) as writer:
            for frame in frames:
                shown = marks.get(frame.index)
                writer.write(_drawn(frame.image, shown) if shown else frame.image, frame.seconds)
                yield frame.index


def marks_by_frame(reports: Sequence[Progress]) -> dict[int, list[tuple[Box, TrackVerdict]]]:
    """By frame, each track's box and verdict. Boxes are interpolated between searched frames."""
    places: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
    verdicts: defaultdict[int, list[TrackVerdict]] = defaultdict(list)
    for report in reports:
        for place in report.tracks:
            box = place.box
            places[place.track].append((report.frame, box.x, box.y, box.width, box.height))
        for verdict in report.verdicts:
            verdicts[verdict.track].append(verdict)
    marks = defaultdict(list)
    for track, seen in places.items():
        searched, *sides = np.array(seen).T
        frames = np.arange(searched[0], searched[-1] + 1)
        boxes = np.column_stack([np.interp(frames, searched, side) for side in sides])
        for frame, box in zip(frames.tolist(), boxes.tolist(), strict=True):
            marks[frame].append((Box(*box), _verdict_at(frame, verdicts[track])))
    return marks


def _verdict_at(frame: int, verdicts: list[TrackVerdict]) -> TrackVerdict:
    """The track's best verdict; of several matches, the nearest in time."""
    never_judged = TrackVerdict(verdict=VERDICT_TOO_POOR)
    return max(verdicts, key=lambda v: (v.verdict, -abs(v.frame - frame)), default=never_judged)


def _drawn(image: Image, marks: list[tuple[Box, TrackVerdict]]) -> Image:
    picture = PIL.Image.fromarray(image)
    pen, size = ImageDraw.Draw(picture), max(picture.height // 36, 11)
    font = ImageFont.load_default(size)
    for box, verdict in marks:
        color, label = COLORS[verdict.verdict], verdict.person_id or LABELS[verdict.verdict]
        corners = (box.x, box.y, box.x + box.width, box.y + box.height)
        pen.rectangle(corners, outline=color, width=max(size // 7, 2))
        start = (max(box.x, 0), max(box.y - size - 4, 0))
        pen.rectangle((*start, start[0] + font.getlength(label) + 6, start[1] + size + 4), color)
        pen.text((start[0] + 3, start[1] + 1), label, "white", font)
    return np.asarray(picture)


def _photos(folder: Path, frame_rate: float) -> Iterator[Frame]:
    for index, path in enumerate(photos_in(folder)):
        try:
            yield Frame(index, index / frame_rate, decode_photo(photo_bytes(path)))
        except InvalidInputError:
            # Screening has already reported this photo, if it was one of those searched.
            continue
