"""Parallel Gabor PCA as one would first write it, with OpenCV and scikit-learn."""

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC

SIGMA = 2 * np.pi


def kernel(scale, orientation, reach=3):
    """Equation 1 of Serrano et al., DC term included, out to `reach` deviations."""
    k, angle = np.pi * 2 ** (-(scale + 2) / 2), orientation * np.pi / 8
    radius = int(np.ceil(reach * SIGMA / k))
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    envelope = k**2 / SIGMA**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * SIGMA**2))
    wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle)))
    return envelope * (wave - np.exp(-(SIGMA**2) / 2))


class PlainGabor:
    def __init__(self, passers_by, components):
        """`passers_by`, like every image here, are aligned and gray."""
        kernels = [kernel(scale, orientation) for scale in range(5) for orientation in range(8)]
        self.kernels = [(k.real.astype(np.float32), k.imag.astype(np.float32)) for k in kernels]
        responses = self.responses(passers_by)
        self.pcas = [PCA(components, random_state=0).fit(each) for each in responses]
        self.negatives = self.project(responses)

    def responses(self, images):
        images = images.astype(np.float32)
        return [
            np.array(
                [
                    cv2.magnitude(*(cv2.filter2D(image, -1, part) for part in parts)).ravel()
                    for image in images
                ]
            )
            for parts in self.kernels
        ]

    def project(self, responses):
        scaled = [
            pca.transform(each) / pca.explained_variance_**0.25
            for pca, each in zip(self.pcas, responses, strict=True)
        ]
        return [each / np.linalg.norm(each, axis=1, keepdims=True) for each in scaled]

    def encode(self, images):
        return self.project(self.responses(images))

    def fit(self, features):
        return [fit_svm(*pair) for pair in zip(features, self.negatives, strict=True)]

    def score(self, people, features):
        scores = [
            [svm.decision_function(each) for svm, each in zip(svms, features, strict=True)]
            for svms in people
        ]
        return np.mean(scores, axis=1).T


def fit_svm(own, others, cost=1):
    svm = SVC(C=cost, kernel="linear", class_weight={1: len(others) / len(own)})
    return svm.fit(np.concatenate([own, others]), [1] * len(own) + [0] * len(others))
