"""A camera's region of interest: how its picture is set upright, and which part is searched."""

from dataclasses import dataclass

import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.face import Box

WHOLE = Box(0, 0, 1, 1)


@dataclass(frozen=True)
class RegionOfInterest:
    rotation: int = 0
    """Degrees clockwise, a multiple of 90."""
    region: Box = WHOLE
    """In shares of the upright picture's width and height."""

    def upright(self, image: Image) -> Image:
        return np.rot90(image, -self.rotation // 90)

    def window(self, upright: Image) -> tuple[slice, slice]:
        """The region's rows and columns, at least one of each."""
        height, width = upright.shape[:2]
        x, y, across, down = self.region
        return _pixel_range(y, down, height), _pixel_range(x, across, width)


def _pixel_range(start: float, length: float, pixels: int) -> slice:
    first = min(round(start * pixels), pixels - 1)
    return slice(first, max(round((start + length) * pixels), first + 1))
