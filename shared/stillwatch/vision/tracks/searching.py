"""Where in each frame to look for faces, and at what scale."""

import math
from collections.abc import Sequence

from stillwatch.arrays import Image
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box, Detection, resize
from stillwatch.vision.media.video import Frame
from stillwatch.vision.stills import (
    MOST_ENLARGED_PIXELS,
    MOST_ENLARGEMENT,
    detect_filling,
    detect_from,
)
from stillwatch.vision.tracks.motion import Motion

FINEST_FACE = 12
"""In pixels of width, as are the other sizes here. Little can be told from a narrower face."""

HEADROOM = 1.5
"""A detector finds only some of the faces of its smallest size, and nearly all at this times it."""

SCOUTING_SECONDS = 2.0
"""Between searches for faces smaller than those expected."""

MEMORY_SECONDS = 10.0
"""How long the faces seen say what size to expect."""


class Search:
    """Finds one video's faces, looking for no smaller ones than the footage calls for.

    It starts from the frame's size. While it has seen no face well above that size, it now and then
    scouts for smaller ones; and while the largest faces are that small, it looks for them always.
    """

    def __init__(self, detector: Detector, smallest_face: int = 0) -> None:
        """A `smallest_face` other than 0 fixes the scale at one that finds faces that small."""
        self._detector = detector
        self._smallest_face = smallest_face
        self._motion = Motion()
        self._widths: dict[int, float] = {}
        """The widest face of each recent second."""
        self._scoutings = 0
        self._scouted_at = -math.inf

    def faces(self, frame: Frame, known: Sequence[Box]) -> list[Detection]:
        """Search where something has moved or a face is `known` to be, and nowhere else."""
        height, width = frame.image.shape[:2]
        usual = self._smallest_face / HEADROOM or _usual_smallest(max(height, width))
        # Motion is watched at no more than the frame's own size, whatever the detector needs.
        scale = min(self._scale(usual, height * width), 1)
        image = resize(frame.image, scale)
        areas = list(known)
        if moved := self._motion.changed(image):
            areas.append(Box(*(side / scale for side in moved)))
        if not areas:
            return []
        second = int(frame.seconds)
        self._widths = {at: w for at, w in self._widths.items() if second - at <= MEMORY_SECONDS}
        widest = max(self._widths.values(), default=0)
        scouting = frame.seconds - self._scouted_at >= SCOUTING_SECONDS
        if scouting:
            self._scouted_at, self._scoutings = frame.seconds, self._scoutings + 1
        narrowest = min([widest or math.inf, *(box.width for box in known)])
        smallest = (
            usual if self._smallest_face else self._smallest_now(usual, widest, narrowest, scouting)
        )
        wanted = self._scale(smallest, height * width)
        found = self._detect(
            image if wanted == scale else resize(frame.image, wanted), wanted, areas
        )
        if not found and (scouting or widest > min(height, width) / 3):
            found = detect_filling(self._detector, frame.image)
        for each in found:
            self._widths[second] = max(self._widths.get(second, 0), each.box.width)
        return found

    def _smallest_now(self, usual: float, widest: float, narrowest: float, scouting: bool) -> float:
        """The size to search for, given the widest face lately and the narrowest in view."""
        # Where faces come close, the tiny ones will too, or would tell too little to be worth it.
        finest = 2 * FINEST_FACE if widest > HEADROOM * usual else FINEST_FACE / 2
        smallest = usual
        while narrowest < HEADROOM * smallest and smallest / 2 >= finest:
            smallest /= 2
        halvings = round(math.log2(smallest / max(finest, FINEST_FACE)))
        if scouting and halvings > 0:
            # Each halving quadruples the cost, so the second gets every third turn.
            smallest /= 4 if halvings > 1 and self._scoutings % 3 == 1 else 2
        return smallest

    def _scale(self, smallest_face: float, pixels: int) -> float:
        affordable = max(math.sqrt(MOST_ENLARGED_PIXELS / pixels), 1)
        return min(self._detector.smallest_face / smallest_face, MOST_ENLARGEMENT, affordable)

    def _detect(self, image: Image, scale: float, areas: Sequence[Box]) -> list[Detection]:
        height, width = image.shape[:2]
        left, right = _span([(area.x * scale, area.width * scale) for area in areas], width)
        top, bottom = _span([(area.y * scale, area.height * scale) for area in areas], height)
        found = detect_from(self._detector, image[top:bottom, left:right], 1)
        return [each.moved(1 / scale, left / scale, top / scale) for each in found]


def _usual_smallest(longer_side: int) -> float:
    if longer_side <= 330:
        return FINEST_FACE / 2
    return FINEST_FACE if longer_side <= 560 else max(2 * FINEST_FACE, longer_side / 80)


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
