"""Harder versions of the ChokePoint crowd clip, and who is where in them."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from stillwatch.vision.face import Box
from stillwatch.vision.media.video import Video
from tools.samples import CACHE


@dataclass(frozen=True)
class Version:
    """One way of spoiling the clip, which is then encoded as H.264 again."""

    name: str
    scale: float = 1
    brightness: float = 1
    blur: float = 0
    """The Gaussian's deviation, in pixels."""
    crf: int = 23
    frame_step: int = 1

    def render(self, clip: Path) -> Path:
        """The version's file, made when first asked for."""
        if self == ORIGINAL:
            return clip
        settings = self.scale, self.brightness, self.blur, self.crf, self.frame_step
        path = CACHE / "crowd" / f"{'-'.join(map(str, settings))}.mp4"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            self._encode(clip, partial)
            partial.rename(path)
        return path

    def _encode(self, clip: Path, path: Path) -> None:
        options = {"crf": str(self.crf), "preset": "veryfast", "threads": "1"}
        with av.open(str(path), "w", format="mp4") as file:
            stream = file.add_stream("libx264", rate=30 // self.frame_step, options=options)
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = round(800 * self.scale), round(600 * self.scale)
            for frame in Video(clip, math.inf):
                if frame.index % self.frame_step == 0:
                    size = stream.width, stream.height
                    image = cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)
                    image = cv2.convertScaleAbs(image, alpha=self.brightness)
                    if self.blur:
                        image = cv2.GaussianBlur(image, (0, 0), self.blur)
                    picture = av.VideoFrame.from_ndarray(np.asarray(image, np.uint8), "bgr24")
                    file.mux(stream.encode(picture))
            file.mux(stream.encode())


ORIGINAL = Version("original")
HARDER = (
    Version("400x300", scale=0.5),
    Version("240x180", scale=0.3),
    Version("darker", brightness=0.3),
    Version("blurred", blur=2.5),
    Version("compressed", crf=40),
    Version("10 frames a second", frame_step=3),
)


class Labels:
    """The walkers' boxes in the original clip."""

    def __init__(self, path: Path) -> None:
        self._frames: dict[int, list[tuple[str, Box]]] = defaultdict(list)
        with path.open() as file:
            for row in csv.DictReader(file):
                box = Box(*(float(row[name]) for name in Box._fields))
                self._frames[int(row["frame"])].append((row["person"], box))
        self.walkers = sorted({person for each in self._frames.values() for person, _ in each})

    def in_view(self, version: Version, frame: int) -> set[str]:
        return {person for person, _ in self._frames[frame * version.frame_step]}

    def whose(self, version: Version, frame: int, seen: Box) -> str | None:
        """None for a face with no label: mostly a reflection in the door."""
        seen = Box(*(side / version.scale for side in seen))
        near = [
            (math.dist(box.center, seen.center), person)
            for person, box in self._frames[frame * version.frame_step]
            if box.overlap(seen) > 0.5 and 0.4 < box.width / seen.width < 2.5
        ]
        return min(near)[1] if near else None
