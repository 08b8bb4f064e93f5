"""How small a face to search a video for, going by the faces that it has shown.

All sizes are widths in the frame's pixels. `python -m tools.accuracy.forms` measures the rule.
"""

import math
from collections import deque
from collections.abc import Sequence

FINEST_FACE = 12
"""A narrower face is of little use, so it is searched for only where that is cheap."""

USEFUL_FACE = 24
"""In footage where people come close, a narrower face is not worth finding."""

HEADROOM = 1.5
"""A detector finds only some faces of its smallest size, but nearly all of 1.5 times that."""

NARROWEST_OVER_SMALLEST, WIDEST_OVER_SMALLEST = 2, 2.5
"""To keep tracking the narrowest face in view, the search goes down to half its width. It goes no
lower than USEFUL_FACE or, if no face comes close, than the widest face's width over 2.5."""

CLOSE_FACE, SMALL_FRAME = 115, 640
"""Where faces stay narrower than CLOSE_FACE, the search is made finer by the square of the ratio,
since a detector places and ranks small faces better when they are enlarged. The same goes for a
frame that is smaller than SMALL_FRAME, whose faces are expected to be small."""

ENLARGED_FACES_ACROSS, MAX_FACES_ACROSS = 60, 80
"""A search's cost grows with how many of its smallest faces fit along the frame. Enlarging stops at
60 of them, and a frame that has shown no small face is searched with at most 80."""

MEMORY_SECONDS = 10
MIN_SECONDS_SEEN = 5
"""Faces have to be seen for this long to show how close they come, since walkers start far away."""


class SearchScale:
    """Adapts the smallest face to search for to the faces seen, smoothly at all sizes."""

    def __init__(self) -> None:
        self._widths: deque[tuple[int, float]] = deque(maxlen=MEMORY_SECONDS)
        """Each of the latest seconds that showed a face, with its widest one."""
        self._fine_searches = 0

    def record(self, seconds: float, width: float) -> None:
        if self._widths and self._widths[-1][0] == int(seconds):
            width = max(width, self._widths.pop()[1])
        self._widths.append((int(seconds), width))

    def widest(self, seconds: float) -> float:
        """The width of the widest face seen lately, or 0."""
        recent = (width for at, width in self._widths if seconds - at <= MEMORY_SECONDS)
        return max(recent, default=0)

    def smallest(self, seconds: float, longer_side: int, in_view: Sequence[float]) -> float:
        """The size to search for, given the widths of the faces that are being followed."""
        narrowest = min([self.widest(seconds) or math.inf, *in_view])
        wanted = min(
            max(narrowest / NARROWEST_OVER_SMALLEST, self._finest(seconds)),
            default_smallest(longer_side),
        )
        if not in_view or len(self._widths) < MIN_SECONDS_SEEN:
            return wanted
        # Not the very widest, which is commonly someone passing right under the camera.
        closest = sorted(width for _, width in self._widths)[len(self._widths) * 2 // 3]
        enlarged = USEFUL_FACE * (closest / CLOSE_FACE) ** 2
        return min(wanted, max(enlarged, longer_side / ENLARGED_FACES_ACROSS))

    def fine_size(self, seconds: float, longer_side: int, smallest: float) -> float:
        """The size for an occasional search for faces smaller than those expected."""
        self._fine_searches += 1
        # Each halving quadruples the cost, so only every third search halves twice.
        finer = smallest / (4 if self._fine_searches % 3 == 1 else 2)
        floor = min(FINEST_FACE, longer_side / ENLARGED_FACES_ACROSS)
        return min(max(finer, self._finest(seconds), floor), smallest)

    def _finest(self, seconds: float) -> float:
        return min(self.widest(seconds) / WIDEST_OVER_SMALLEST, USEFUL_FACE)


def default_smallest(longer_side: int) -> float:
    """The size to search a frame for while it has shown no face."""
    expected = USEFUL_FACE * min(longer_side / SMALL_FRAME, 1) ** 2
    return max(expected, longer_side / MAX_FACES_ACROSS)
