"""A PCA for each of 40 wavelets, an SVM for each person and wavelet, and the mean of the 40."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from stillwatch.algorithms.pca import Pca
from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.averaging import AveragingRecognizer
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.gabor.calibration import NEGATIVES, PEOPLE, GaborOptions, calibrate
from stillwatch.recognizers.gabor.descriptors import describe, gray_faces
from stillwatch.recognizers.gabor.ensemble import fit_against, mean_scores
from stillwatch.recognizers.gabor.wavelets import CHANNELS
from stillwatch.vision.face import Face


class Gabor(AveragingRecognizer[GaborOptions]):
    name = "gabor"
    options_class = GaborOptions
    channels = tuple(CHANNELS)

    @property
    def max_calibration_faces(self) -> int:
        return self.options.most_faces

    @property
    def prior_spread(self) -> float:
        # A lower cost shrinks every score's range.
        return 0.084 * min(self.options.cost, 1)

    @cached_property
    def _pca_of(self) -> Callable[[str], Pca]:
        """Each channel's PCA is read when first needed, since an encoder holds only its own."""
        return cache(partial(Pca.from_arrays, self.calibration))

    @cached_property
    def _negatives(self) -> Floats:
        return self.calibration[NEGATIVES].astype(np.float32)

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        return calibrate(faces, self.options, progress)

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        self.check_calibrated()
        images = gray_faces(faces)
        features: Arrays = {}
        for channel in channels:
            responses = describe(images, CHANNELS[channel], self.options.compact)
            features[channel] = self._pca_of(channel).directions(responses)
        return features

    def fit(self, features: Arrays) -> Floats:
        own = [features[channel] for channel in self.channels]
        return fit_against(own, self._negatives, self.calibration[PEOPLE], self.options.cost)

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        return mean_scores(models, [probes[channel] for channel in self.channels])
