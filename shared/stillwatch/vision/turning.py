"""Turning a picture so that its tilted faces stand upright, and mapping findings back."""

import cv2
import numpy as np

from stillwatch.arrays import Floats, Image

SIDEWAYS = 60
"""A face tilted by more degrees than this, either way, is wider than it is tall."""


def wrapped(degrees: float) -> float:
    """The same angle, from -180 up to 180."""
    return (degrees + 180) % 360 - 180


def is_sideways(tilt: float) -> bool:
    return SIDEWAYS < abs(wrapped(tilt)) < 180 - SIDEWAYS


def leveling(image: Image, tilt: float, size: tuple[int, int], scale: float = 1) -> Floats:
    """The (2, 3) transform that undoes a counterclockwise tilt, in degrees.

    It puts the image's middle in the middle of a picture of `size`, which is a width and height.
    """
    middle = (np.array(image.shape[1::-1]) - 1) / 2
    transform = cv2.getRotationMatrix2D(middle.tolist(), -tilt, scale)
    transform[:, 2] += (np.array(size) - 1) / 2 - middle
    return np.asarray(transform, np.float32)


def leveled(image: Image, tilt: float) -> tuple[Image, Floats]:
    """The whole image with a tilt undone, on black, and the transform that leads back from it."""
    turn = np.abs(cv2.getRotationMatrix2D((0, 0), tilt, 1)[:, :2])
    width, height = (round(side) for side in turn @ image.shape[1::-1])
    transform = leveling(image, tilt, (width, height))
    turned = cv2.warpAffine(image, transform, (width, height))
    return np.asarray(turned, np.uint8), inverse(transform)


def inverse(transform: Floats) -> Floats:
    return np.asarray(cv2.invertAffineTransform(transform), np.float32)


def mapped(points: Floats, transform: Floats) -> Floats:
    """Where a (2, 3) transform takes (..., 2) points."""
    return np.asarray(points @ transform[:, :2].T + transform[:, 2], np.float32)
