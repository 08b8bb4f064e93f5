"""The three baselines of Serrano et al. (2007). Each is one vector a face, for one PCA and SVM."""

from collections.abc import Sequence

import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.recognizers.gabor.descriptors import EYES
from stillwatch.recognizers.gabor.wavelets import SIDE, WAVELETS, magnitudes
from stillwatch.vision.alignment import similarity_transform
from stillwatch.vision.face import Face

STRIDE = 4
"""On each axis, which keeps one response in 16."""

POINTS = np.array(
    [
        # The shares of the left eye, right eye, nose, and left and right corner of the mouth.
        [1, 0, 0, 0, 0],  # pupils
        [0, 1, 0, 0, 0],
        [1.22, -0.22, 0, 0, 0],  # outer corners of the eyes
        [-0.22, 1.22, 0, 0, 0],
        [0.76, 0.24, 0, 0, 0],  # inner corners
        [0.24, 0.76, 0, 0, 0],
        [1.25, 0, 0, -0.25, 0],  # brows
        [0, 1.25, 0, 0, -0.25],
        [0, 0, 1, 0, 0],  # the nose's tip and wings
        [0.22, -0.22, 1, 0, 0],
        [-0.22, 0.22, 1, 0, 0],
        [0, 0, 0, 1, 0],  # the mouth's corners and middle
        [0, 0, 0, 0, 1],
        [0, 0, 0, 0.5, 0.5],
    ],
    np.float32,
)
"""The paper marks 14 points by hand. These are placed from the detector's five."""


def describe_baselines(faces: Sequence[Face], images: Image) -> dict[str, Floats]:
    """A row for each face, by baseline. `images` are the same faces from `gray_faces`."""
    points = np.empty((len(faces), len(WAVELETS), len(POINTS)), np.float32)
    coarse = np.empty((len(faces), len(WAVELETS), SIDE // STRIDE, SIDE // STRIDE), np.float32)
    for row, (face, image) in enumerate(zip(faces, images, strict=True)):
        x, y = facial_points(face).round().astype(int).clip(0, SIDE - 1).T
        for column, wavelet in enumerate(WAVELETS):
            response = magnitudes(image.astype(np.float32), wavelet)
            points[row, column] = response[y, x]
            coarse[row, column] = response[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    vectors = {"pixels": images.astype(np.float32), "points": points, "downsampled": coarse}
    return {name: each.reshape(len(faces), -1) for name, each in vectors.items()}


def facial_points(face: Face) -> Floats:
    """(14, 2) x and y in the aligned face."""
    x, y = EYES
    eyes = np.array([[x, y], [1 - x, y]], np.float32) * SIDE - 0.5
    move = similarity_transform(face.landmarks[:2], eyes)
    return np.asarray(POINTS @ (face.landmarks @ move[:, :2].T + move[:, 2]), np.float32)
