"""Synthetic stand-ins for conditions that a data set lacks. Reports name them as such."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from stillwatch.vision.face import Face


def occluded(face: Face, rng: np.random.Generator) -> Face:
    """The face behind a drawn hand, which hides the left eye and cheek. The landmarks stay."""
    left_eye, right_eye, nose, left_mouth, _ = face.landmarks
    unit = float(np.linalg.norm(right_eye - left_eye))
    center = 0.62 * left_eye + 0.38 * left_mouth + unit * rng.normal((-0.15, 0), 0.05)
    tilt = rng.uniform(-0.3, 0.3)
    y, x = (np.indices(face.crop.shape[:2]) - center[::-1, None, None]) / unit
    across, along = x * np.cos(tilt) + y * np.sin(tilt), y * np.cos(tilt) - x * np.sin(tilt)
    cover = np.clip(12 * (1 - np.hypot(across / 0.62, along / 1.15)), 0, 1)[..., None]
    fingers = 1 - 0.45 * np.cos(np.pi * across / 0.3) ** 8 * (along < 0.15)
    skin = cv2.getRectSubPix(face.crop, (9, 9), nose.tolist()).mean(axis=(0, 1))
    hand = skin * rng.uniform(0.8, 1.2) * (fingers * (1 - 0.6 * across**2))[..., None]
    crop = cover * hand + (1 - cover) * face.crop
    return replace(face, crop=np.clip(crop, 0, 255).astype(np.uint8))


def restaged(walk: Sequence[Face], rng: np.random.Generator) -> list[Face]:
    """The walk as if on another day: from another angle, in other light, with another focus.

    The person's hair, clothes and expressions stay the same, so this is easier than the real thing.
    """
    turn, nod = rng.uniform(-0.3, 0.3, 2)
    light, gamma, blur = rng.uniform(-3, 3, 2), np.exp(rng.uniform(-0.5, 0.5)), rng.uniform(0.2, 2)

    def restage(face: Face) -> Face:
        side = len(face.crop)
        grid = np.indices((side, side))[::-1].transpose(1, 2, 0)
        nose = face.landmarks[2]

        def parallax(points: np.ndarray) -> np.ndarray:
            """A face bulges toward the camera, so its middle moves furthest."""
            height = np.exp(-((((points - nose) / (0.2 * side)) ** 2).sum(axis=-1, keepdims=True)))
            return np.asarray(height * 0.2 * side * (turn, nod))

        source = (grid - parallax(grid)).astype(np.float32)
        image = cv2.remap(face.crop, source[..., 0], source[..., 1], cv2.INTER_LINEAR)
        image = cv2.GaussianBlur(image, (0, 0), blur * side / 200)
        gain = np.exp((grid - nose) / side @ light)[..., None]
        crop = 255 * np.clip(image / 255 * gain, 0, 1) ** gamma
        landmarks = face.landmarks + parallax(face.landmarks + parallax(face.landmarks))
        return replace(face, crop=crop.astype(np.uint8), landmarks=landmarks.astype(np.float32))

    return [restage(face) for face in walk]
