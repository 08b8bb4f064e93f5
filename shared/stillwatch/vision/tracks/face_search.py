"""Where in each frame to look for faces, and at what scale and tilt."""

import math
from collections.abc import Sequence
from functools import partial

from stillwatch.arrays import Image
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box, Detection, Face, resize
from stillwatch.vision.media.video import Frame
from stillwatch.vision.stills import (
    MAX_ENLARGED_PIXELS,
    MAX_ENLARGEMENT,
    detect_filling,
    detect_from,
)
from stillwatch.vision.tracks.motion import MotionDetector
from stillwatch.vision.tracks.search_scale import HEADROOM, SearchScale, default_smallest
from stillwatch.vision.tracks.tilt_search import TiltSearch

FINE_SEARCH_SECONDS = 2.0
"""How often a frame is searched for smaller faces than those expected."""


class FaceSearch:
    """Finds one video's faces, looking for no smaller ones than the footage calls for."""

    def __init__(self, detector: Detector, smallest_face: int = 0) -> None:
        """A `smallest_face` other than 0 fixes the scale at one that finds faces that small."""
        self._detector = detector
        self._smallest_face = smallest_face
        self._motion = MotionDetector()
        self._tilt = TiltSearch(detector)
        self._sizes = SearchScale()
        self._fine_search_at = -math.inf

    def faces(self, frame: Frame, known: Sequence[Box]) -> list[Detection]:
        """Search where something has moved or a face is `known` to be, and nowhere else."""
        height, width = frame.image.shape[:2]
        default = self._smallest_face / HEADROOM or default_smallest(max(height, width))
        # Motion is watched at no more than the frame's own size, whatever the detector needs.
        motion_scale = min(self._scale(default, height * width), 1)
        image = resize(frame.image, motion_scale)
        areas = list(known)
        if moved := self._motion.changed(image):
            areas.append(Box(*(side / motion_scale for side in moved)))
        if not areas:
            return []
        seconds, smallest, finest = frame.seconds, default, default
        if fine_search := seconds - self._fine_search_at >= FINE_SEARCH_SECONDS:
            self._fine_search_at = seconds
        if not self._smallest_face:
            side = max(height, width)
            smallest = self._sizes.smallest(seconds, side, [box.width for box in known])
            finest = self._sizes.fine_size(seconds, side, smallest) if fine_search else smallest
        pictures = {motion_scale: image}

        def search(smallest_face: float, tilt: float = 0, share: float = 1) -> list[Detection]:
            scale = self._scale(smallest_face, height * width)
            if scale not in pictures:
                pictures[scale] = resize(frame.image, scale)
            return self._detect(pictures[scale], scale, areas, tilt, share)

        found = search(finest)
        if not found and (fine_search or self._sizes.widest(seconds) > min(height, width) / 3):
            found = detect_filling(self._detector, frame.image)
        found = self._tilt.faces(frame, found, partial(search, smallest))
        for each in found:
            self._sizes.record(seconds, each.box.width)
        return found

    def refine(self, face: Face) -> Face | None:
        """Refine a face's landmarks, and learn from them how the camera is tilted."""
        if refined := self._detector.refine(face):
            self._tilt.record(refined)
        return refined

    def _scale(self, smallest_face: float, pixels: int) -> float:
        affordable = max(math.sqrt(MAX_ENLARGED_PIXELS / pixels), 1)
        return min(self._detector.smallest_face / smallest_face, MAX_ENLARGEMENT, affordable)

    def _detect(
        self, image: Image, scale: float, areas: Sequence[Box], tilt: float, share: float
    ) -> list[Detection]:
        """Search the areas of a frame that was resized by `scale`, at a `share` of that size."""
        height, width = image.shape[:2]
        left, right = _covering([(area.x * scale, area.width * scale) for area in areas], width)
        top, bottom = _covering([(area.y * scale, area.height * scale) for area in areas], height)
        found = detect_from(self._detector, image[top:bottom, left:right], share, tilt=tilt)
        return [each.moved(1 / scale, left / scale, top / scale) for each in found]


def _covering(extents: list[tuple[float, float]], limit: int) -> tuple[int, int]:
    """A range of one axis that covers each start and length, with a margin.

    Each change of size costs the detector as much as searching 400x300 pixels. So there are few
    sizes: the whole axis, halved as often as that saves time.
    """
    margin = 24
    start = max(min(first for first, _ in extents) - margin, 0)
    stop = min(max(first + length for first, length in extents) + margin, limit)
    length = limit
    while length // 2 >= max(stop - start, 256):
        length //= 2
    first = min(max(round((start + stop - length) / 2), 0), limit - length)
    return first, first + length
