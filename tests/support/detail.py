"""Telling a blurred face from a sharp one."""

import cv2
import numpy as np


def detail(image, box):
    """The mean contrast in the box, at the scale of eyes and mouths."""
    x, y, width, height = map(round, box)
    gray = image[y : y + height, x : x + width, 0].astype(np.float32)
    return float(
        np.abs(cv2.Laplacian(cv2.resize(gray, (9, 9), interpolation=cv2.INTER_AREA), -1))[
            1:-1, 1:-1
        ].mean()
    )
