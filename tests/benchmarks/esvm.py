"""Enrolling and scoring with exemplar SVMs, beside scikit-learn. Selection is on: it costs more."""

import numpy as np

from stillwatch.matching.local import encode, fit_person
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.esvm.features import degraded_copies, joined
from stillwatch.recognizers.esvm.recognizer import Esvm
from stillwatch.vision.detectors.detector import load_detector
from tests.benchmarks.figures import Figure, cpu_milliseconds
from tests.support import plain_esvm
from tests.support.resources import datasets_folder, faces_in, real_models

NEGATIVES = 10_000
CALIBRATION_FACES = 10_600
"""Some are held out, which has to leave the negatives."""

PEOPLE = 1000
BATCH = 32


def run():
    models = real_models()
    detector = load_detector("yunet", models)
    folders = sorted((datasets_folder() / "lfw").iterdir())[: 1000 + BATCH]
    faces = [faces_in(detector, min(folder.iterdir()))[0] for folder in folders]
    cohort, others = faces[:-BATCH], faces[-BATCH:]
    copies = degraded_copies(cohort, CALIBRATION_FACES)
    site = [CalibrationFace(face, str(at % len(cohort))) for at, face in enumerate(copies)]
    calibration = {}
    calibrating = cpu_milliseconds(
        lambda: calibration.update(Esvm({}, models).calibrate(site, lambda share: None)), 1
    )
    training = calibration["fit/training"][0]
    training[np.flatnonzero(training)[NEGATIVES:]] = False
    assert training.sum() == NEGATIVES
    esvm, lean = (Esvm({"selection": on}, models, calibration) for on in (True, False))
    probes, subspaces = encode(esvm, others), calibration["subspaces"]
    still, probe = joined(probes)[:2]

    # Ours includes encoding the still and its copies, and the sigmoids. The peer only trains.
    enrolling = cpu_milliseconds(lambda: fit_person(esvm, others[:1]), 5)
    negatives, pool = np.asfortranarray(calibration["fit/negatives"].T[training]), []
    plain_enrolling = cpu_milliseconds(
        lambda: pool.extend(plain_esvm.train(still, negatives, subspaces)), 1
    )

    def scoring(recognizer, faces):
        enrolled = np.array([fit_person(recognizer, [face]) for face in others[:4]])
        gallery = np.tile(enrolled, (PEOPLE // 4, 1))
        batch = {name: rows[:faces] for name, rows in probes.items()}
        return cpu_milliseconds(lambda: recognizer.score(gallery, batch, ""), 5) / faces

    batched = scoring(esvm, BATCH)
    # The peer takes people one by one, so one person's time gives the list's.
    plain_scoring = PEOPLE * cpu_milliseconds(
        lambda: plain_esvm.score(probe, still, pool, subspaces, [(1, 0)] * len(pool)), 9
    )
    return [
        Figure("enrolling at 10,000 negatives", enrolling, "ms"),
        Figure("  scikit-learn", plain_enrolling, "ms"),
        Figure("  gain", plain_enrolling / enrolling, "times", at_least=20),
        Figure("a face against 1,000 people, in batches of 32", batched, "ms", at_most=10),
        Figure("  scikit-learn", plain_scoring, "ms"),
        Figure("  gain", plain_scoring / batched, "times", at_least=1000),
        Figure("  one face alone", scoring(esvm, 1), "ms"),
        Figure("  in batches, without selection", scoring(lean, BATCH), "ms"),
        Figure("  alone, without selection", scoring(lean, 1), "ms"),
        Figure("encoding a face", cpu_milliseconds(lambda: encode(esvm, others)) / BATCH, "ms"),
        Figure("calibrating on 10,600 faces", calibrating / 1000, "s"),
        Figure("the calibration", sum(each.nbytes for each in calibration.values()) / 1e6, "MB"),
        Figure("memory per person", fit_person(esvm, others[:1]).nbytes / 1000, "kB"),
        Figure("  without selection", fit_person(lean, others[:1]).nbytes / 1000, "kB"),
    ]
