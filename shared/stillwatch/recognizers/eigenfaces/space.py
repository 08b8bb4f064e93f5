"""The PCA space, scaled so that the largest distance between two training faces is 1."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stillwatch.algorithms.pca import Pca, check_varied
from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.eigenfaces.pixels import mirrored


@dataclass(frozen=True)
class FaceSpace:
    pca: Pca
    plain: bool
    """The coefficients are used as they are, and mirror images are not learned from."""
    span: float = 1
    """The paper's largest distance between any two training vectors."""

    @classmethod
    def learn(cls, vectors: Floats, components: int, plain: bool) -> Self:
        check_varied(vectors)
        learned = vectors if plain else np.concatenate([vectors, mirrored(vectors)])
        space = cls(Pca.fit(learned, components), plain)
        points = space.project(vectors)
        return replace(space, span=float(distances(points, points).max()))

    def project(self, vectors: Floats) -> Floats:
        points = self.pca.project(vectors) if self.plain else self.pca.directions(vectors)
        return points / np.float32(self.span)

    def to_arrays(self, scope: str) -> Arrays:
        return {**self.pca.to_arrays(scope), f"{scope}/span": np.array([self.span])}

    @classmethod
    def from_arrays(cls, arrays: Arrays, scope: str, plain: bool) -> Self:
        return cls(Pca.from_arrays(arrays, scope), plain, float(arrays[f"{scope}/span"][0]))


def distances(probes: Floats, templates: Floats) -> Floats:
    """(probes, templates) Euclidean distances."""
    squares = probes @ templates.T
    squares *= -2
    squares += np.einsum("ij,ij->i", probes, probes)[:, None]
    squares += np.einsum("ij,ij->i", templates, templates)
    return np.asarray(np.sqrt(np.maximum(squares, 0)), np.float32)
