"""Principal component analysis, stored as named arrays of a calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch.arrays import Arrays, Floats, Image, unit
from stillwatch.errors import InvalidInputError

MIN_VARIANCE = 1e-5
"""As a share of the first component's. Less is rounding error, which whitening would magnify."""


@dataclass(frozen=True)
class Pca:
    """A mean, and the directions in which vectors differ from it most."""

    mean: Floats
    """(length,)"""
    basis: Floats
    """(components, length), strongest first. A row is zero where the vectors had no more rank."""
    deviations: Floats
    """(components,) the standard deviation along each."""

    @classmethod
    def fit(cls, vectors: Floats, components: int) -> Self:
        """Learn from (count, length) vectors, which allow at most count - 1 components."""
        from scipy.linalg import eigh

        check_varied(vectors)
        count, length = vectors.shape
        components = min(components, count - 1, length)
        mean = vectors.mean(axis=0)
        centered = vectors - mean
        # Turk and Pentland (1991): the smaller of the two products has the same eigenvalues.
        product = centered @ centered.T if count < length else centered.T @ centered
        largest = len(product) - components, len(product) - 1
        eigenvalues, directions = eigh(product, subset_by_index=largest, check_finite=False)
        eigenvalues, basis = eigenvalues[::-1], directions.T[::-1]
        significant = eigenvalues > MIN_VARIANCE * eigenvalues[0]
        eigenvalues = np.where(significant, eigenvalues, eigenvalues[0] * MIN_VARIANCE)
        if count < length:
            basis = np.ascontiguousarray(basis) @ centered / np.sqrt(eigenvalues)[:, None]
        return cls(mean, basis * significant[:, None], np.sqrt(eigenvalues / (count - 1)))

    def project(self, vectors: Floats) -> Floats:
        """(count, components) coefficients."""
        return np.asarray((vectors - self.mean) @ self.basis.T, np.float32)

    def directions(self, vectors: Floats) -> Floats:
        """Project the vectors, and `balance` their coefficients."""
        return self.balance(self.project(vectors))

    def balance(self, coefficients: Floats) -> Floats:
        """Partly whiten: divide each coefficient by the root of its deviation, and normalize rows.

        Unscaled, the first few components, which mostly follow the light, dominate. Fully whitened,
        the last ones add noise. Unnormalized, a face near the mean would be near everyone.
        """
        return unit(np.divide(coefficients, np.sqrt(self.deviations[: coefficients.shape[1]])))

    def to_arrays(self, scope: str) -> Arrays:
        """Half precision halves the calibration, and moves a coefficient by under a thousandth."""
        return {
            f"{scope}/mean": self.mean,
            f"{scope}/basis": self.basis.astype(np.float16),
            f"{scope}/spreads": self.deviations,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, scope: str) -> Self:
        parts = (arrays[f"{scope}/{name}"] for name in ("mean", "basis", "spreads"))
        return cls(*(part.astype(np.float32) for part in parts))


def check_varied(vectors: Floats | Image) -> None:
    if not np.ptp(vectors, axis=0).any():
        raise InvalidInputError("the faces are all the same, so there is nothing to learn")
