"""From faces to the features that the SVMs read, normalized for the site.

`stillwatch evaluate DATA --protocol esvm` measures a change to any constant here.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from stillwatch.algorithms.identities import PersonLabels
from stillwatch.arrays import Arrays, Floats, Image, sums_by_label, unit
from stillwatch.recognizers.esvm.descriptors import DESCRIPTORS, LENGTH, PATCHES, SIDE
from stillwatch.recognizers.gray import gray_face
from stillwatch.vision.face import Face, resize

Features = NDArray[np.int8]
"""(faces, 9 * 256) for one channel. Each patch's values are a vector of length `SCALE`."""

SCALE = 256
"""Values then spread by 16, so rounding them loses nothing that matters and none is clipped."""

WIDE_SIDE = 64
EYES = (0.335, 0.395)
"""In the wide picture, whose middle 48 pixels are the face. The eyes are 21 pixels apart."""

FRAMINGS = (
    (0.87, 0.87, 1.5, 1.5),
    (1.15, 1.15, -1.5, 1.5),
    (0.87, 1.15, -1.5, -1.5),
    (1.15, 0.87, 1.5, -1.5),
)
"""Stretches and shifts, across and down, about as large as a detector's errors."""

BATCH = 8
SHRINKAGE = 3
"""Directions that vary less than this many times the mean are damped little."""

JITTER = 0.15
"""The deviation of the noise in a copy's landmarks, as a share of the distance between the eyes."""

COPY_EYE_DISTANCES = (7, 21)
"""The range of the copies' resolution, as pixels between the eyes: from a far camera's to full."""


def describe(faces: Sequence[Face], channels: Sequence[str], reframe: bool) -> dict[str, Floats]:
    """(faces, 9, 256) descriptors. With `reframe`, the mean over all framings, mirrored too."""
    described = {name: np.empty((len(faces), PATCHES, LENGTH), np.float32) for name in channels}
    for start in range(0, len(faces), BATCH):
        pictures = np.array([_framed(face, reframe) for face in faces[start : start + BATCH]])
        for name, rows in described.items():
            values = DESCRIPTORS[name](pictures.reshape(-1, SIDE, SIDE))
            rows[start : start + BATCH] = values.reshape(len(pictures), -1, PATCHES, LENGTH).mean(1)
    return described


def _framed(face: Face, reframe: bool) -> list[Image]:
    wide = gray_face(face, WIDE_SIDE, equalize=False, eyes=EYES, landmarks=5)
    pictures = []
    for across, down, x, y in FRAMINGS if reframe else [(1, 1, 0, 0)]:
        stretch = np.diag([across, down])
        shift = np.array([x, y]) + (SIDE - 1) / 2 - stretch.sum(axis=1) * (WIDE_SIDE - 1) / 2
        cut = cv2.warpAffine(wide, np.column_stack([stretch, shift]), (SIDE, SIDE))
        pictures.append(np.asarray(cv2.equalizeHist(cut), np.uint8))
    return pictures + [each[:, ::-1] for each in pictures if reframe]


def degraded_copies(faces: Sequence[Face], count: int) -> list[Face]:
    """Copies of the faces in turn, as a camera might give them: coarser, and badly aligned."""
    random = np.random.default_rng(0)
    copies = []
    for index in range(count):
        face = faces[index % len(faces)]
        eye_distance = max(float(np.linalg.norm(face.landmarks[0] - face.landmarks[1])), 1)
        coarse = resize(face.crop, min(random.uniform(*COPY_EYE_DISTANCES) / eye_distance, 1))
        crop = np.asarray(cv2.resize(coarse, face.crop.shape[1::-1]), np.uint8)
        jitter = random.normal(0, JITTER * eye_distance, face.landmarks.shape).astype(np.float32)
        copies.append(replace(face, crop=crop, landmarks=face.landmarks + jitter))
    return copies


def learn_whitening(descriptors: Floats, people: PersonLabels, changes: Floats) -> Floats:
    """(9, 256, 256) maps that damp the ways in which one person's faces differ at this site.

    This is within-class covariance normalization (Hatch, Kajarekar and Stolcke, 2006). `changes`
    are what degrading does to descriptors, the only variation known if each person has one photo.
    The maps are symmetric, so each value keeps its meaning and the random subspaces stay random.
    """
    labels, sizes = np.unique(people, return_inverse=True, return_counts=True)[1:]
    maps = np.empty((PATCHES, LENGTH, LENGTH), np.float32)
    for patch in range(PATCHES):
        values = descriptors[:, patch]
        means = sums_by_label(values, labels) / sizes[:, None].astype(np.float32)
        differences = np.concatenate([values - means[labels], changes[:, patch] / 2**0.5])
        variances, axes = np.linalg.eigh(differences.T @ differences)
        gains = 1 / (variances / max(variances.mean(), 1e-12) + SHRINKAGE)
        maps[patch] = (axes * gains) @ axes.T
    return maps


def normalize(descriptors: Floats, calibration: Arrays, channel: str) -> Features:
    patches = (descriptors - calibration[f"{channel}/center"]).swapaxes(0, 1)
    if (whitening := calibration.get(f"{channel}/whitening")) is not None:
        patches = patches @ whitening
    rounded = np.clip(np.rint(SCALE * unit(patches)), -127, 127).astype(np.int8)
    return np.asarray(rounded.swapaxes(0, 1).reshape(len(descriptors), PATCHES * LENGTH))


def joined(features: Arrays) -> Features:
    """The channels side by side."""
    return np.concatenate([features[name] for name in DESCRIPTORS], axis=1)
