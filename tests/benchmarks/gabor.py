"""`gabor` beside plain OpenCV and scikit-learn, and what `gabor` and `eigenfaces` cost to hold."""

from functools import partial

import numpy as np

from stillwatch.matching import local
from stillwatch.recognizers.gabor.descriptors import gray_faces
from stillwatch.vision.detectors.detector import load_detector
from tests.benchmarks.figures import Figure, cpu_milliseconds
from tests.support.calibrated import as_calibration_faces, calibrated
from tests.support.plain_gabor import PlainGabor
from tests.support.resources import faces_in, real_models
from tools.samples import orl_people

LISTED = 10
BATCH = 16


def run():
    detector = load_detector("yunet", real_models())
    people = [[faces_in(detector, path)[0] for path in own] for own in orl_people().values()]
    cohort = as_calibration_faces(people[LISTED:])
    stills = [own[:1] for own in people[:LISTED]]
    probes = [face for own in people[:LISTED] for face in own[1:]][:BATCH]
    gabor, eigenfaces = calibrated("gabor", cohort), calibrated("eigenfaces", cohort)
    return [
        *_beside_plain(gabor, cohort, stills, probes),
        *_costs(gabor, stills, probes),
        *_costs(eigenfaces, stills, probes),
    ]


def _beside_plain(gabor, cohort, stills, probes):
    plain = PlainGabor(gray_faces([each.face for each in cohort]), gabor.options.components)
    svms = [plain.fit(plain.encode(gray_faces(still))) for still in stills]
    models = np.array([local.fit_person(gabor, still) for still in stills])

    def ours(faces):
        return gabor.score(models, local.encode(gabor, faces), "")

    def theirs(faces):
        return plain.score(svms, plain.encode(gray_faces(faces)))

    agreement = np.corrcoef(ours(probes).ravel(), theirs(probes).ravel())[0, 1]
    yield Figure("gabor: correlation with the plain scores", agreement, "", at_least=0.98)
    jobs = {
        "encode": (partial(local.encode, gabor), lambda faces: plain.encode(gray_faces(faces))),
        f"encode and score {LISTED} people": (ours, theirs),
    }
    for job, works in jobs.items():
        for manner, faces in ("one face", probes[:1]), (f"batches of {BATCH}", probes):
            fast, slow = (cpu_milliseconds(partial(work, faces), 7) / len(faces) for work in works)
            name = f"gabor: {job}, {manner}"
            yield Figure(name, fast, "ms a face")
            yield Figure(f"{name}, plain", slow, "ms a face")
            yield Figure(f"{name}, speedup", slow / fast, "times", at_least=3)


def _costs(recognizer, stills, probes):
    name, features = recognizer.name, local.encode(recognizer, probes)
    models = np.array([local.fit_person(recognizer, still) for still in stills])
    thousand = np.tile(models, (1000 // LISTED, 1))
    encoding = cpu_milliseconds(lambda: local.encode(recognizer, probes))
    scoring = cpu_milliseconds(lambda: recognizer.score(thousand, features, ""))
    enrolling = cpu_milliseconds(lambda: local.fit_person(recognizer, stills[0]))
    stored = sum(array.nbytes for array in recognizer.calibration.values())
    if name != "gabor":
        yield Figure(f"{name}: encode", encoding / len(probes), "ms a face")
    yield Figure(f"{name}: score 1,000 people", scoring / len(probes), "ms a face")
    yield Figure(f"{name}: enroll one photo", enrolling, "ms")
    yield Figure(f"{name}: memory", models[0].nbytes / 1000, "kB a person")
    yield Figure(f"{name}: calibration", stored / 1e6, "MB")
