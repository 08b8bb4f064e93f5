"""Finding the part of a frame that has changed, so that the rest need not be searched."""

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.face import Box, resize

CELL = 4
"""Pixels are averaged in squares of this side, which removes most sensor noise."""


class MotionDetector:
    """Compares each frame with the scene as it was when each part was last reported."""

    def __init__(self) -> None:
        self._reference: Image | None = None

    def changed(self, image: Image) -> Box | None:
        """The bounds of all that has changed, or None if nothing has."""
        gray = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
        cells = resize(gray, 1 / CELL)
        if self._reference is None or self._reference.shape != cells.shape:
            self._reference = cells
            return Box(0, 0, image.shape[1], image.shape[0])
        # A dark scene's changes are as faint as the scene.
        min_change = min(max(cv2.mean(cells)[0] / 10, 3), 10)
        moved = cv2.absdiff(cells, self._reference) > min_change
        x, y, width, height = cv2.boundingRect(moved.view(np.uint8))
        if not width:
            return None
        # The rest keeps its old reference, so that slow motion adds up until it is detected.
        self._reference[y : y + height, x : x + width] = cells[y : y + height, x : x + width]
        return Box(x * CELL, y * CELL, width * CELL, height * CELL)
