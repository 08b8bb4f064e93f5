"""From a face to the pixels that are compared.

The paper only levels the eyes. A detector's eyes wander by a pixel or two from frame to frame,
which moves a face as far in pixel space as some changes of person do. So a face is also evenly
lit, registered to the site's mean face, and faded toward its outline.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from stillwatch.arrays import Floats
from stillwatch.recognizers.gray import gray_face
from stillwatch.vision.face import Face

SIDE = 96
EYES = (0.35, 0.45)
"""Leaves room for the chin and the crown, as in the paper's faces."""

MIDDLE = np.array([47.5, 52.8])
INNER_FACE = (24, 32)
WHOLE_FACE = (32, 43)
"""Half the width and height of an oval, in pixels."""

NOISE_BLUR = 1.5
LIGHT_BLUR = 8
STEPS = 6
DAMPING = 0.05
"""The pull toward the detector's alignment, which keeps an unusual face from drifting off."""

_Y, _X = np.mgrid[:SIDE, :SIDE] - MIDDLE[::-1, None, None]


@dataclass(frozen=True)
class Preprocessor:
    reference: Floats | None
    """The (SIDE, SIDE) mean face. With none, faces are only aligned on the eyes and equalized."""

    @classmethod
    def learn(cls, faces: Sequence[Face], plain: bool) -> Self:
        if plain:
            return cls(None)
        mean = sum(map(_evenly_lit, faces), np.zeros((SIDE, SIDE), np.float32)) / len(faces)
        return cls(np.asarray((mean + mean[:, ::-1]) / 2, np.float32))

    def of(self, faces: Sequence[Face]) -> Floats:
        rows = np.empty((len(faces), SIDE, SIDE), np.float32)
        oval = _oval(*WHOLE_FACE)
        for row, face in zip(rows, faces, strict=True):
            if self.reference is None:
                row[:] = gray_face(face, SIDE, eyes=EYES)
            else:
                row[:] = self._register(_evenly_lit(face), self.reference) * oval
        return rows.reshape(len(faces), SIDE * SIDE)

    def _register(self, image: Floats, reference: Floats) -> Floats:
        """Shift, scale and turn an image onto the reference, by damped Gauss-Newton steps."""
        correction, pull = self._step
        moved, move = image, np.zeros(4)
        for _ in range(STEPS):
            move += correction @ (reference - moved).ravel() - pull @ move
            grow, turn = move[2:] / INNER_FACE[0]
            linear = np.array([[1 + grow, -turn], [turn, 1 + grow]])
            warp = np.column_stack([linear, MIDDLE - linear @ MIDDLE + move[:2]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            warped = cv2.warpAffine(image, warp, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE)
            moved = np.asarray(warped, np.float32)
        return moved

    @cached_property
    def _step(self) -> tuple[Floats, Floats]:
        """The matrices that give a step from the pixels' residual, and from the move so far."""
        down, across = np.gradient(np.asarray(self.reference))
        x, y = _X / INNER_FACE[0], _Y / INNER_FACE[0]
        effects = np.array([across, down, across * x + down * y, down * x - across * y])
        weighted = (effects * _oval(*INNER_FACE)).reshape(4, -1)
        curvature = weighted @ effects.reshape(4, -1).T
        damping = (DAMPING * np.trace(curvature) / 4 + 1e-9) * np.eye(4)
        inverse = np.linalg.inv(curvature + damping)
        return (inverse @ weighted).astype(np.float32), (inverse @ damping).astype(np.float32)


def mirrored(vectors: Floats) -> Floats:
    return vectors.reshape(-1, SIDE, SIDE)[..., ::-1].reshape(vectors.shape)


def _evenly_lit(face: Face) -> Floats:
    """Local contrast normalization: subtract the local mean, and divide by the local deviation."""
    image = _blur(gray_face(face, SIDE, eyes=EYES).astype(np.float32), NOISE_BLUR)
    detail = image - _blur(image, LIGHT_BLUR)
    contrast = np.sqrt(_blur(detail * detail, LIGHT_BLUR))
    # The floor keeps the noise of flat areas small.
    return np.asarray(detail / (contrast + 0.3 * contrast.mean() + 0.01), np.float32)


def _blur(image: Floats, deviation: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), deviation), np.float32)


def _oval(half_width: float, half_height: float) -> Floats:
    """1 in the middle, falling softly to 0 beyond the oval."""
    return np.asarray(np.exp(-(np.hypot(_X / half_width, _Y / half_height) ** 4)), np.float32)
