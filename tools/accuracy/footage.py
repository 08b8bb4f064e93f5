"""Harder versions of the ChokePoint crowd clip, and who is where in them."""

import csv
import math
import os
from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.vision.face import Box
from stillwatch.vision.media.video import Video
from tools.samples import CACHE

WIDTH, HEIGHT, RATE = 800, 600, 30
"""The original clip's size and frame rate."""


@dataclass(frozen=True)
class Version:
    """One way of degrading the clip, which is then encoded as H.264 again."""

    name: str
    size: tuple[int, int] = (WIDTH, HEIGHT)
    """The scene is scaled to fit, and whatever it does not cover is black."""
    rate: int = RATE
    """Frames a second. Frames are dropped, so people walk at the same speed."""
    tilt: float = 0
    """The camera's roll, in degrees counterclockwise. The scene's corners are lost."""
    brightness: float = 1
    blur: float = 0
    """The Gaussian's deviation, in pixels."""
    noise: float = 0
    """A sensor's noise, in gray levels. A noisy version is gray too, as a camera is at night."""
    crf: int = 23

    def render(self, clip: Path) -> Path:
        """The version's file, made when first asked for."""
        if self == ORIGINAL:
            return clip
        settings = *self.size, *astuple(self)[2:]
        path = CACHE / "crowd" / f"{'_'.join(map(str, settings))}.mp4"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}.partial")
            self._encode(clip, partial)
            partial.rename(path)
        return path

    def original_frame(self, frame: int) -> int:
        """The number in the clip itself of one of this version's frames."""
        return math.ceil(frame * RATE / self.rate)

    def original_box(self, box: Box) -> Box:
        """Where a face that was seen in this version is in the clip itself."""
        x, y = cv2.invertAffineTransform(self._placing()) @ (*box.center, 1)
        width, height = box.width / self._scale, box.height / self._scale
        return Box(x - width / 2, y - height / 2, width, height)

    @property
    def _scale(self) -> float:
        return min(self.size[0] / WIDTH, self.size[1] / HEIGHT)

    def _placing(self, shrunk_by: float = 1) -> Floats:
        """The (2, 3) transform from the clip's pixels, once shrunk, to this version's."""
        middle = np.array([WIDTH, HEIGHT]) * shrunk_by / 2 - 0.5
        placing = cv2.getRotationMatrix2D(middle.tolist(), self.tilt, self._scale / shrunk_by)
        placing[:, 2] += np.array(self.size) / 2 - 0.5 - middle
        return np.asarray(placing, np.float32)

    def _encode(self, clip: Path, path: Path) -> None:
        # An enlarged picture has no fine detail for a slower preset to keep.
        preset = "ultrafast" if self._scale > 1.5 else "veryfast"
        options = {"crf": str(self.crf), "preset": preset, "threads": "1"}
        rng, written = np.random.default_rng(0), 0
        with av.open(str(path), "w", format="mp4") as file:
            stream = file.add_stream("libx264", rate=self.rate, options=options)
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = self.size
            for frame in Video(clip, math.inf):
                if frame.index == self.original_frame(written):
                    picture = av.VideoFrame.from_ndarray(self._degraded(frame.image, rng), "bgr24")
                    file.mux(stream.encode(picture))
                    written += 1
            file.mux(stream.encode())

    def _degraded(self, image: Image, rng: np.random.Generator) -> Image:
        # A warp would alias if it did the shrinking itself.
        shrink = min(self._scale, 1)
        seen = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        seen = cv2.warpAffine(seen, self._placing(shrink), self.size)
        seen = cv2.convertScaleAbs(seen, alpha=self.brightness)
        if self.blur:
            seen = cv2.GaussianBlur(seen, (0, 0), self.blur)
        if self.noise:
            gray = cv2.cvtColor(seen, cv2.COLOR_BGR2GRAY)
            noisy = gray + self.noise * rng.standard_normal(gray.shape, np.float32)
            seen = cv2.cvtColor(noisy.round().clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)
        return np.asarray(seen, np.uint8)


ORIGINAL = Version("original")
HARDER = (
    Version("400x300", size=(400, 300)),
    Version("240x180", size=(240, 180)),
    Version("darker", brightness=0.3),
    Version("blurred", blur=2.5),
    Version("compressed", crf=40),
    Version("10 frames a second", rate=10),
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
        return {person for person, _ in self._frames[version.original_frame(frame)]}

    def whose(self, version: Version, frame: int, seen: Box) -> str | None:
        """None for a face with no label: mostly a reflection in the door."""
        seen = version.original_box(seen)
        near = [
            (math.dist(box.center, seen.center), person)
            for person, box in self._frames[version.original_frame(frame)]
            if box.overlap(seen) > 0.5 and 0.4 < box.width / seen.width < 2.5
        ]
        return min(near)[1] if near else None
