"""The `gabor` recognizer's settings, and its channels."""

from pydantic import Field

from stillwatch.recognizers.base import Options
from stillwatch.recognizers.gabor.wavelets import WAVELETS

CHANNELS = {f"gabor.{number}": wavelet for number, wavelet in enumerate(WAVELETS)}


class GaborOptions(Options):
    components: int = Field(100, ge=2, le=400, description="Of each channel's PCA, at most.")
    cost: float = Field(1, ge=1e-3, le=1e3, description="The SVMs' C, for one negative.")
    compact: bool = Field(
        True, description="Keep bases as their lowest cosines: 16 times smaller, as accurate."
    )
    most_faces: int = Field(
        1500, ge=20, le=5000, description="Calibration faces to learn from; more are thinned."
    )
