"""Learning a site for `gabor`: a PCA and negatives for each channel, and the strangers' tail."""

from collections.abc import Callable, Sequence

import numpy as np

from stillwatch.algorithms.identities import People, check_enough, likely_people
from stillwatch.algorithms.pca import Pca, check_varied
from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import FIT_SCOPE, CalibrationFace
from stillwatch.recognizers.gabor.descriptors import describe, gray_faces
from stillwatch.recognizers.gabor.ensemble import fit_against, mean_scores
from stillwatch.recognizers.gabor.options import CHANNELS, GaborOptions
from stillwatch.recognizers.holdout import Trial, thinned, trials
from stillwatch.recognizers.tail import Tail

NEGATIVES = f"{FIT_SCOPE}/negatives"
"""(channels, components, faces) coefficients."""

PEOPLE = f"{FIT_SCOPE}/people"

MAX_ENROLLED = 24
"""In each trial. Each costs 40 SVMs."""

ROUNDS = 2

FEW_FACES = 100
"""Fewer allow too few components, so their mirror images are learned from as well."""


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
        # The trials always take the compact form: 40 whole responses are 2.6 MB a face.
        responses.append(describe(images, wavelet))
        vectors = responses[-1] if options.compact else describe(images, wavelet, compact=False)
        calibration |= Pca.fit(vectors, options.components).to_arrays(channel)
        negatives.append(Pca.from_arrays(calibration, channel).directions(vectors))
        progress(0.6 * len(responses) / len(CHANNELS))
    people = likely_people(
        [each.group for each in faces], np.concatenate(negatives, axis=1)[: len(faces)]
    )
    people = np.resize(people, len(images))
    rehearsals = trials(people, MAX_ENROLLED, ROUNDS)
    scores = []
    for trial in rehearsals:
        scores.append(_stranger_scores(trial, responses, people, options))
        progress(0.6 + 0.4 * len(scores) / len(rehearsals))
    return {
        **calibration,
        **Tail.fit(np.concatenate(scores), int(people.max()) + 1).to_arrays(),
        NEGATIVES: np.ascontiguousarray(np.swapaxes(negatives, 1, 2), np.float16),
        PEOPLE: people.astype(np.int32),
    }


def _stranger_scores(
    trial: Trial, responses: Sequence[Floats], people: People, options: GaborOptions
) -> Floats:
    encoded = np.array(
        [Pca.fit(each[trial.learned], options.components).directions(each) for each in responses]
    )
    passers = np.ascontiguousarray(encoded[:, trial.learned].swapaxes(1, 2))
    renumbered = np.unique(people[trial.learned], return_inverse=True)[1]
    models = [
        fit_against(list(encoded[:, [row]]), passers, renumbered, options.cost)
        for row in trial.enrolled
    ]
    return mean_scores(np.array(models), list(encoded[:, trial.probes]))[trial.strangers]
