"""Rotating a picture so that its tilted faces are upright, and mapping points back."""

import cv2
import numpy as np

from stillwatch.arrays import Floats, Image

SIDEWAYS_DEGREES = 60
"""A face tilted by more degrees than this, either way, is wider than it is tall."""


def wrap_degrees(degrees: float) -> float:
    """The same angle, from -180 up to 180."""
    return (degrees + 180) % 360 - 180


def is_sideways(tilt: float) -> bool:
    return SIDEWAYS_DEGREES < abs(wrap_degrees(tilt)) < 180 - SIDEWAYS_DEGREES


def derotation(image: Image, tilt: float, size: tuple[int, int], scale: float = 1) -> Floats:
    """The (2, 3) transform that undoes a counterclockwise tilt, in degrees.

    It puts the image's middle in the middle of a picture of `size`, which is a width and height.
    """
    middle = (np.array(image.shape[1::-1]) - 1) / 2
    transform = cv2.getRotationMatrix2D(middle.tolist(), -tilt, scale)
    transform[:, 2] += (np.array(size) - 1) / 2 - middle
    return np.asarray(transform, np.float32)


def derotated(image: Image, tilt: float) -> tuple[Image, Floats]:
    """Undo a tilt of the whole image, padding with black. Also returns the inverse transform."""
    rotation = np.abs(cv2.getRotationMatrix2D((0, 0), tilt, 1)[:, :2])
    width, height = (round(side) for side in rotation @ image.shape[1::-1])
    transform = derotation(image, tilt, (width, height))
    rotated = cv2.warpAffine(image, transform, (width, height))
    return np.asarray(rotated, np.uint8), inverse(transform)


def inverse(transform: Floats) -> Floats:
    return np.asarray(cv2.invertAffineTransform(transform), np.float32)


def transform_points(points: Floats, transform: Floats) -> Floats:
    """Apply a (2, 3) affine transform to (..., 2) points."""
    return np.asarray(points @ transform[:, :2].T + transform[:, 2], np.float32)
