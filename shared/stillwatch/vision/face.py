"""A face: where a detector saw it, and the padded crop in which it travels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.vision.rotation import derotation, is_sideways, transform_points, wrap_degrees

Landmarks = Floats
"""(5, 2) x and y: the eyes, the nose's tip and the mouth's corners; each pair left to right."""

CROP_MARGIN = 1.7
"""A crop's side over the box's longer side, with room to align a tilted face in any recognizer."""

MAX_CROP = 224
"""Leaves a face about 130 px tall, which is as much as any recognizer reads."""


SAME_FACE_OVERLAP = 0.6


class Box(NamedTuple):
    """A rectangle, in pixels."""

    x: float
    y: float
    width: float
    height: float

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> float:
        return self.width * self.height

    def overlap(self, other: Box) -> float:
        """The share of the smaller box that lies inside the other."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0) / max(min(self.area, other.area), 1e-6)


@dataclass(frozen=True, eq=False)
class Detection:
    """A detected face, in the pixels of the picture that the detector was given."""

    box: Box
    landmarks: Landmarks
    confidence: float
    tilt: float = 0
    """It was found after undoing this counterclockwise tilt of the picture, in degrees."""

    def moved(self, scale: float, x: float = 0, y: float = 0) -> Self:
        """The same detection in another picture's pixels: scaled, then shifted."""
        left, top, width, height = (value * scale for value in self.box)
        landmarks = (self.landmarks * scale + (x, y)).astype(np.float32)
        return replace(self, box=Box(left + x, top + y, width, height), landmarks=landmarks)

    def rotated_back(self, tilt: float, to_original: Floats) -> Self:
        """Map a detection in a `derotated` picture back to the original one.

        The box stays axis-aligned and keeps its size, which says how much detail the face has.
        """
        # A transform's origin is the first pixel's center, and a box's is that pixel's corner.
        x, y = (transform_points(np.array(self.box.center) - 0.5, to_original) + 0.5).tolist()
        width, height = self.box[:1:-1] if is_sideways(tilt) else self.box[2:]
        box = Box(x - width / 2, y - height / 2, width, height)
        landmarks = transform_points(self.landmarks, to_original)
        return replace(self, box=box, landmarks=landmarks, tilt=tilt)


@dataclass(frozen=True, eq=False)
class Face:
    """A square crop centered on `box`, with landmarks in the crop's own pixels.

    `box` stays in the pixels of the photo or frame, so its width says how much detail the face
    really has, however the crop was resized.
    """

    crop: Image
    landmarks: Landmarks
    box: Box
    confidence: float
    averaged: bool = False
    """The crop is the mean of several frames, which only some recognizers learn from."""
    confirmed: bool = False
    """It is from an alert that a reviewer confirmed, so it is less certain than an enrolled one."""
    tilt: float = 0
    """The counterclockwise tilt, in degrees, that was undone in the crop. It is not stored."""
    still: bool = False
    """It is from a photo. No other faces will follow, so a recognizer may spend more on it."""


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """The most confident detection of each face (non-maximum suppression)."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: -each.confidence):
        if all(detection.box.overlap(other.box) < SAME_FACE_OVERLAP for other in kept):
            kept.append(detection)
    return kept


def confidence_at(box: Box, found: Iterable[Detection | Face]) -> float:
    """The highest confidence of those in `found` that are the face in this box, or 0."""
    same = (each for each in found if each.box.overlap(box) >= SAME_FACE_OVERLAP)
    return max((each.confidence for each in same), default=0)


def cut_face(image: Image, detection: Detection) -> Face:
    """Cut a detection out of its picture, upright. What lies beyond the edge is black."""
    box = detection.box
    side = max(round(CROP_MARGIN * max(box.width, box.height)), 2)
    left, top = (round(middle - side / 2) for middle in box.center)
    inside = image[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    crop = np.zeros((side, side, 3), np.uint8)
    row, column = max(-top, 0), max(-left, 0)
    crop[row : row + inside.shape[0], column : column + inside.shape[1]] = inside
    scale = min(MAX_CROP / side, 1)
    landmarks = detection.moved(scale, -left * scale, -top * scale).landmarks
    face = Face(resize(crop, scale), landmarks, box, detection.confidence)
    return upright_face(face, detection.tilt) if detection.tilt else face


def upright_face(face: Face, tilt: float) -> Face:
    """The face with a counterclockwise tilt undone in its crop, whose corners may turn black."""
    size = len(face.crop), len(face.crop)
    transform = derotation(face.crop, tilt, size)
    crop = np.asarray(cv2.warpAffine(face.crop, transform, size, flags=cv2.INTER_CUBIC), np.uint8)
    landmarks = transform_points(face.landmarks, transform)
    return replace(face, crop=crop, landmarks=landmarks, tilt=wrap_degrees(face.tilt + tilt))


def resize(image: Image, scale: float) -> Image:
    """Scale a picture without aliasing."""
    if scale == 1:
        return image
    height, width = image.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    # Bilinear sampling averages exactly at one half, and is many times faster than area sampling.
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = np.asarray(cv2.resize(image, half), np.uint8)
    return np.asarray(cv2.resize(image, size), np.uint8)
