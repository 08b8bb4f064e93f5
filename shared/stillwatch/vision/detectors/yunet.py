"""The YuNet face detector (Wu, Peng and Yu, 2023)."""

import math

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.detectors.yunet_heads import STRIDES, joined_heads
from stillwatch.vision.detectors.yunet_landmarks import find_landmarks
from stillwatch.vision.face import Box, Detection, Face, resize
from stillwatch.vision.inference import Network
from stillwatch.vision.models import YUNET, Models
from stillwatch.vision.rotation import derotated

MIN_CONFIDENCE = 0.6
SAME_FACE_IOU = 0.3

UPRIGHT_PASSES = {2: 0.2, 1: 0.2, 0.5: 0.4, 0.25: 0.5}
TILTED_PASSES = {1.5: 0.4, 0.75: 0.5, 0.25: 0.6}
SIDEWAYS_PASSES = {1: 0.5, 0.25: 0.6}
"""For `possible_faces`: the minimum confidence at each scale. It is higher for large faces, which
are easy to find, and where a false detection would blur much of the scene."""

PASSES = {0: UPRIGHT_PASSES, 45: TILTED_PASSES, -45: TILTED_PASSES} | dict.fromkeys(
    (90, -90, 135, -135, 180), SIDEWAYS_PASSES
)
"""By tilt in degrees. All are needed, since a camera's rotation may not have been set yet."""


class YuNet:
    """A small network that gives a box and five landmarks for each face."""

    smallest_face = 12
    largest_face = 240

    def __init__(self, models: Models) -> None:
        self._network = Network(models.locate(YUNET), models.precision, outputs=joined_heads)

    def detect(self, image: Image, min_confidence: float = MIN_CONFIDENCE) -> list[Detection]:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        min_score = min_confidence**2
        found = []
        for stride, grid in zip(STRIDES, self._network(np.asarray(padded, np.uint8)), strict=True):
            # The score is a product of two probabilities, so one of them rules out most cells.
            rows, columns = np.nonzero(grid[..., 1] >= math.log(min_score / (1 - min_score)))
            if not rows.size:
                continue
            cells, origins = grid[rows, columns], np.column_stack([columns, rows])
            scores = 1 / (1 + np.exp(-cells[:, :2])).prod(axis=1)
            sizes = np.exp(cells[:, 4:6]) * stride
            corners = (origins + cells[:, 2:4]) * stride - sizes / 2
            landmarks = (np.tile(origins, 5) + cells[:, 6:]) * stride
            table = np.column_stack([corners, sizes, landmarks, np.sqrt(scores)])
            if (sure := table[scores >= min_score]).size:
                found.append(sure)
        if not found:
            return []
        table = np.concatenate(found).astype(np.float32)
        kept = cv2.dnn.NMSBoxes(table[:, :4].tolist(), table[:, -1].tolist(), 0, SAME_FACE_IOU)
        return [
            Detection(Box(*row[:4].tolist()), row[4:-1].reshape(5, 2), float(row[-1]))
            for row in table[list(kept)]
        ]

    def refine(self, face: Face) -> Face | None:
        return find_landmarks(self.detect, face)

    def possible_faces(self, image: Image) -> list[Detection]:
        found = []
        for tilt, passes in PASSES.items():
            upright, to_original = derotated(image, tilt)
            for scale, min_confidence in passes.items():
                for each in self.detect(resize(upright, scale), min_confidence):
                    found.append(each.moved(1 / scale).rotated_back(tilt, to_original))
        return found
