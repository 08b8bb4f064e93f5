"""Where in each frame to look for faces, and at what scale."""

import math
from collections.abc import Sequence

from stillwatch.arrays import Image
from stillwatch.vision.detector import Detector
from stillwatch.vision.face import Box, Detection, resize
from stillwatch.vision.motion import Motion
from stillwatch.vision.stills import detect_from
from stillwatch.vision.video import Frame

FINEST_FACE = 12
"""In pixels of width, as are the other sizes here. Little can be told from a narrower face."""

MOST_ENLARGEMENT = 2
SCOUTING_SECONDS = 2.0
"""Between searches for faces smaller than those expected, for each halving of their width."""

MEMORY_SECONDS = 10.0
"""How long the faces seen say what size to expect."""


class Search:
    """Finds one video's faces, looking for no smaller ones than the footage calls for.

    It starts from the frame's size. While it has seen no face well above that size, it now and then
    scouts for smaller ones; and while the largest faces are that small, it looks for them always.
    """

    def __init__(self, detector: Detector, smallest_face: int = 0) -> None:
        """A `smallest_face` other than 0 is always looked for, and nothing smaller."""
        self._detector = detector
        self._smallest_face = smallest_face
        self._motion = Motion()
        self._widths: dict[int, float] = {}
        """The widest face of each recent second."""
        self._scouted_at = -math.inf
        self._scoutings = 0

    def faces(self, frame: Frame, known: Sequence[Box]) -> list[Detection]:
        """Search where something has moved or a face is `known` to be, and nowhere else."""
        usual = self._smallest_face or _usual_smallest(max(frame.image.shape[:2]))
        scale = self._scale(usual)
        image = resize(frame.image, scale)
        areas = list(known)
        if moved := self._motion.changed(image):
            areas.append(Box(*(side / scale for side in moved)))
        if not areas:
            return []
        smallest = usual if self._smallest_face else self._smallest_now(usual, frame.seconds)
        if smallest != usual:
            scale = self._scale(smallest)
            image = resize(frame.image, scale)
        found = self._detect(image, scale, areas)
        second = int(frame.seconds)
        self._widths = {at: w for at, w in self._widths.items() if second - at <= MEMORY_SECONDS}
        for each in found:
            self._widths[second] = max(self._widths.get(second, 0), each.box.width)
        return found

    def _smallest_now(self, usual: float, seconds: float) -> float:
        widest = max(self._widths.values(), default=0)
        smallest = usual
        while 0 < widest < smallest and smallest > FINEST_FACE:
            smallest /= 2
        # In large frames, a face of ordinary size may be there beside much larger ones.
        finest = 2 * FINEST_FACE if widest > 1.5 * usual else FINEST_FACE
        halvings = round(math.log2(smallest / finest))
        if halvings > 0 and seconds - self._scouted_at >= SCOUTING_SECONDS:
            self._scouted_at, self._scoutings = seconds, self._scoutings + 1
            # Each halving quadruples the cost, so the second gets every third turn.
            smallest /= 4 if halvings > 1 and self._scoutings % 3 == 0 else 2
        return max(smallest, FINEST_FACE)

    def _scale(self, smallest_face: float) -> float:
        return min(self._detector.smallest_face / smallest_face, MOST_ENLARGEMENT)

    def _detect(self, image: Image, scale: float, areas: Sequence[Box]) -> list[Detection]:
        height, width = image.shape[:2]
        left, right = _span([(area.x * scale, area.width * scale) for area in areas], width)
        top, bottom = _span([(area.y * scale, area.height * scale) for area in areas], height)
        found = detect_from(self._detector, image[top:bottom, left:right], 1)
        return [each.moved(1 / scale, left / scale, top / scale) for each in found]


def _usual_smallest(longer_side: int) -> float:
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
