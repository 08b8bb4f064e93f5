"""Calibrating `gabor`: a PCA and negatives for each channel, and the tail of impostor scores."""

from collections.abc import Callable, Sequence

import numpy as np
from pydantic import Field

from stillwatch.algorithms.holdout import Fold, held_out_folds, thinned
from stillwatch.algorithms.identities import PersonLabels, check_enough, cluster_by_person
from stillwatch.algorithms.pca import Pca, check_varied
from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import FIT_SCOPE, CalibrationFace, Options
from stillwatch.recognizers.gabor.descriptors import describe, gray_faces
from stillwatch.recognizers.gabor.ensemble import fit_against, mean_scores
from stillwatch.recognizers.gabor.wavelets import CHANNELS
from stillwatch.recognizers.tail import Tail

NEGATIVES = f"{FIT_SCOPE}/negatives"
"""(channels, components, faces) coefficients."""

PEOPLE = f"{FIT_SCOPE}/people"

MAX_ENROLLED = 24
"""How many people each fold enrolls. Each of them costs 40 SVMs."""

ROUNDS = 2

FEW_FACES = 100
"""Fewer faces allow too few components, so their mirror images are learned from as well."""


class GaborOptions(Options):
    components: int = Field(100, ge=2, le=400, description="Of each channel's PCA, at most.")
    cost: float = Field(1, ge=1e-3, le=1e3, description="The SVMs' C, for one negative.")
    compact: bool = Field(
        True, description="Keep bases as their lowest cosines: 16 times smaller, as accurate."
    )
    most_faces: int = Field(
        1500, ge=20, le=5000, description="Calibration faces to learn from; more are thinned."
    )


def calibrate(
    faces: Sequence[CalibrationFace], options: GaborOptions, progress: Callable[[float], None]
) -> Arrays:
    check_enough(faces)
    faces = thinned(faces, options.most_faces)
    images = gray_faces([each.face for each in faces])
    check_varied(images)
    if len(faces) < FEW_FACES:
        images = np.concatenate([images, images[..., ::-1]])
    calibration: Arrays = {}
    responses, negatives = [], []
    for channel, wavelet in CHANNELS.items():
        # The folds always use the compact form, since 40 whole responses take 2.6 MB a face.
        responses.append(describe(images, wavelet))
        vectors = responses[-1] if options.compact else describe(images, wavelet, compact=False)
        calibration |= Pca.fit(vectors, options.components).to_arrays(channel)
        negatives.append(Pca.from_arrays(calibration, channel).directions(vectors))
        progress(0.6 * len(responses) / len(CHANNELS))
    people = cluster_by_person(
        [each.group for each in faces], np.concatenate(negatives, axis=1)[: len(faces)]
    )
    people = np.resize(people, len(images))
    folds = held_out_folds(people, MAX_ENROLLED, ROUNDS)
    scores = []
    for fold in folds:
        scores.append(_impostor_scores(fold, responses, people, options))
        progress(0.6 + 0.4 * len(scores) / len(folds))
    return {
        **calibration,
        **Tail.fit(np.concatenate(scores), int(people.max()) + 1).to_arrays(),
        NEGATIVES: np.ascontiguousarray(np.swapaxes(negatives, 1, 2), np.float16),
        PEOPLE: people.astype(np.int32),
    }


def _impostor_scores(
    fold: Fold, responses: Sequence[Floats], people: PersonLabels, options: GaborOptions
) -> Floats:
    encoded = np.array(
        [Pca.fit(each[fold.training], options.components).directions(each) for each in responses]
    )
    cohort = np.ascontiguousarray(encoded[:, fold.training].swapaxes(1, 2))
    renumbered = np.unique(people[fold.training], return_inverse=True)[1]
    models = [
        fit_against(list(encoded[:, [row]]), cohort, renumbered, options.cost)
        for row in fold.enrolled
    ]
    return mean_scores(np.array(models), list(encoded[:, fold.probes]))[fold.is_impostor]
