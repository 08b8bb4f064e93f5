"""The YuNet face detector (Wu, Peng and Yu, 2023)."""

import math

import cv2
import numpy as np

from stillwatch.arrays import Image
from stillwatch.vision.detectors.straightening import find_landmarks
from stillwatch.vision.detectors.yunet_heads import STRIDES, joined_heads
from stillwatch.vision.face import Box, Detection, Face
from stillwatch.vision.inference import Network
from stillwatch.vision.models import YUNET, Models

MIN_CONFIDENCE = 0.6
SAME_FACE_IOU = 0.3


class YuNet:
    """A small network that gives a box and five landmarks for each face."""

    smallest_face = 12
    largest_face = 240

    def __init__(self, models: Models) -> None:
        self._network = Network(models.locate(YUNET), models.precision, outputs=joined_heads)

    def detect(self, image: Image, min_confidence: float = MIN_CONFIDENCE) -> list[Detection]:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        least = min_confidence**2
        found = []
        for stride, grid in zip(STRIDES, self._network(np.asarray(padded, np.uint8)), strict=True):
            # A product of chances is no more than either, and few cells pass this one.
            rows, columns = np.nonzero(grid[..., 1] >= math.log(least / (1 - least)))
            if not rows.size:
                continue
            cells, origins = grid[rows, columns], np.column_stack([columns, rows])
            squared = 1 / (1 + np.exp(-cells[:, :2])).prod(axis=1)
            sizes = np.exp(cells[:, 4:6]) * stride
            corners = (origins + cells[:, 2:4]) * stride - sizes / 2
            landmarks = (np.tile(origins, 5) + cells[:, 6:]) * stride
            table = np.column_stack([corners, sizes, landmarks, np.sqrt(squared)])
            if (sure := table[squared >= least]).size:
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
