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
from stillwatch.vision.tracks.motion import Motion
from stillwatch.vision.tracks.scaling import HEADROOM, Scale, usual_smallest
from stillwatch.vision.tracks.tilting import Tilt

SCOUTING_SECONDS = 2.0
"""Between searches for faces smaller than those expected."""


class FaceSearch:
    """Finds one video's faces, looking for no smaller ones than the footage calls for."""

    def __init__(self, detector: Detector, smallest_face: int = 0) -> None:
        """A `smallest_face` other than 0 fixes the scale at one that finds faces that small."""
        self._detector = detector
        self._smallest_face = smallest_face
        self._motion = Motion()
        self._tilt = Tilt(detector)
        self._sizes = Scale()
        self._scouted_at = -math.inf

    def faces(self, frame: Frame, known: Sequence[Box]) -> list[Detection]:
        """Search where something has moved or a face is `known` to be, and nowhere else."""
        height, width = frame.image.shape[:2]
        usual = self._smallest_face / HEADROOM or usual_smallest(max(height, width))
        # Motion is watched at no more than the frame's own size, whatever the detector needs.
        watched = min(self._scale(usual, height * width), 1)
        image = resize(frame.image, watched)
        areas = list(known)
        if moved := self._motion.changed(image):
            areas.append(Box(*(side / watched for side in moved)))
        if not areas:
            return []
        seconds, smallest, scouted = frame.seconds, usual, usual
        if scouting := seconds - self._scouted_at >= SCOUTING_SECONDS:
            self._scouted_at = seconds
        if not self._smallest_face:
            side = max(height, width)
            smallest = self._sizes.smallest(seconds, side, [box.width for box in known])
            scouted = self._sizes.scouted(seconds, side, smallest) if scouting else smallest
        pictures = {watched: image}

        def search(smallest_face: float, tilt: float = 0, share: float = 1) -> list[Detection]:
            scale = self._scale(smallest_face, height * width)
            if scale not in pictures:
                pictures[scale] = resize(frame.image, scale)
            return self._detect(pictures[scale], scale, areas, tilt, share)

        found = search(scouted)
        if not found and (scouting or self._sizes.widest(seconds) > min(height, width) / 3):
            found = detect_filling(self._detector, frame.image)
        found = self._tilt.faces(frame, found, partial(search, smallest))
        for each in found:
            self._sizes.note(seconds, each.box.width)
        return found

    def refine(self, face: Face) -> Face | None:
        """The detector's closer look at a face, which also shows how the camera is tilted."""
        if refined := self._detector.refine(face):
            self._tilt.note(refined)
        return refined

    def _scale(self, smallest_face: float, pixels: int) -> float:
        affordable = max(math.sqrt(MAX_ENLARGED_PIXELS / pixels), 1)
        return min(self._detector.smallest_face / smallest_face, MAX_ENLARGEMENT, affordable)

    def _detect(
        self, image: Image, scale: float, areas: Sequence[Box], tilt: float, share: float
    ) -> list[Detection]:
        """Search the areas of a frame that was resized by `scale`, at a `share` of that size."""
        height, width = image.shape[:2]
        left, right = _span([(area.x * scale, area.width * scale) for area in areas], width)
        top, bottom = _span([(area.y * scale, area.height * scale) for area in areas], height)
        found = detect_from(self._detector, image[top:bottom, left:right], share, tilt=tilt)
        return [each.moved(1 / scale, left / scale, top / scale) for each in found]


def _span(extents: list[tuple[float, float]], limit: int) -> tuple[int, int]:
    """A stretch of one axis that covers each start and length, with a margin.

    Each change of size costs the detector as much as searching 400x300 pixels, so the stretch is
    the whole axis, halved as often as that still saves more.
    """
    margin = 24
    start = max(min(first for first, _ in extents) - margin, 0)
    stop = min(max(first + length for first, length in extents) + margin, limit)
    length = limit
    while length // 2 >= max(stop - start, 256):
        length //= 2
    first = min(max(round((start + stop - length) / 2), 0), limit - length)
    return first, first + length
