"""Fit the `deep` recognizer's built-in constants: `python -m tools.refit LFW_FOLDER`.

It reads the people from p1501 on, and leaves the others for the reported figures. Each photo is
also degraded as a camera would, so that the constants cover poor faces too.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist

import cv2
import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.deep.calibration import peer_spread
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.population import BUILT_IN_FILE, DEVIATES, Population, unit
from stillwatch.recognizers.deep.views import blended, near_and_far, shrunk
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.models import Models
from stillwatch.vision.stills import find_faces

FIRST_FITTED = "p1501"
DEGRADED_COPIES = 3
CLASS_EDGES = (0, 8.5, 10.8, np.inf)
"""Of strength."""

ONE_PERSON = 0.58
HIGHEST_STRANGER = 0.5
"""LFW has a few people under two names, whose photos score over ONE_PERSON. Among the clearest
faces they stand for twins and siblings, and count as scoring HIGHEST_STRANGER. They are left out of
the other classes, where each degraded copy would count again."""

BEYOND_MEASURED = 1.3
"""How many times faster than a normal tail's the scores are taken to rise where no pairs reach."""

LEAST_FOUND = 0.1
"""Faces are too poor to judge where fewer would be found, even on a list of ten."""


def degraded(face: Face, rng: np.random.Generator) -> Face:
    """Smaller, softer, darker, tinted, noisy and compressed, each by a random amount."""
    width = np.exp(rng.uniform(np.log(12), np.log(70)))
    small = shrunk(face, width)
    soft = cv2.GaussianBlur(small.crop, (0, 0), rng.uniform(0.3, max(0.6, width / 30)))
    gain = np.exp(rng.uniform(np.log(0.2), 0) + rng.normal(0, 0.08, 3))
    lit = soft * gain + rng.normal(rng.uniform(0, 15), rng.uniform(0.3, 2), soft.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(60, 95))]
    jpeg = cv2.imencode(".jpg", lit.clip(0, 255).astype(np.uint8), quality)[1]
    return replace(small, crop=np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8))


def middle_face(detector: Detector, path: Path) -> Face:
    """LFW centers each photo on its subject."""
    image = decode_photo(path.read_bytes())
    middle = np.array(image.shape[1::-1]) / 2
    return min(find_faces(detector, image), key=lambda face: np.hypot(*(face.box.center - middle)))


def embed(people: Sequence[Path], models: Models) -> Arrays:
    """Each person's mean view of their first photo, and every photo's probes, clean ones first."""
    detector, embedder = load_detector("yunet", models), Embedder(DeepOptions(), models)
    rng = np.random.default_rng(0)
    templates, probes, about = [], [], []
    for person, folder in enumerate(people):
        faces = [middle_face(detector, path) for path in sorted(folder.glob("*.jpg"))]
        templates.append(blended(embedder(near_and_far(faces[:1])))[0])
        for photo, face in enumerate(faces):
            copies = (detector.refine(degraded(face, rng)) for _ in range(DEGRADED_COPIES))
            seen = [face, *filter(None, copies)]
            probes.append(embedder(seen))
            about += [(person, photo, copy) for copy in range(len(seen))]
    person_of, photo_of, copy_of = np.array(about).T
    return {
        "templates": np.array(templates),
        "probes": np.concatenate(probes),
        "person": person_of,
        "enrolled": photo_of == 0,
        "clean": copy_of == 0,
    }


def fit(
    templates: Floats,
    probes: Floats,
    person: NDArray[np.intp],
    enrolled: NDArray[np.bool_],
    clean: NDArray[np.bool_],
) -> Population:
    lengths = np.linalg.norm(probes, axis=1)
    center_lengths = np.quantile(lengths, [0.01, 0.9])
    slope, intercept = np.polyfit(lengths, probes, 1)
    nothing = np.zeros(0, np.float32)
    centering = Population(
        templates.mean(axis=0),
        center_lengths,
        intercept + center_lengths[:, None] * slope,
        *[nothing] * 5,
    )
    centered = centering.centered(probes)
    strengths = np.linalg.norm(centered, axis=1)
    scores = unit(centered) @ unit(templates - centering.template_center).T
    doubles = np.eye(len(templates), dtype=bool)
    rows, columns = np.nonzero(scores[clean] > ONE_PERSON)
    doubles[person[clean][rows], columns] = True
    strangers = ~(doubles | doubles.T)[person]
    kind = np.digitize(strengths, CLASS_EDGES[1:-1])
    classes = [np.flatnonzero(kind == each) for each in range(len(CLASS_EDGES) - 1)]
    strangers[classes[-1]] = person[classes[-1], None] != np.arange(len(templates))
    tails = np.array([_tail(scores[rows][strangers[rows]]) for rows in classes])
    found = scores[np.arange(len(person)), person] > np.interp(3.5, DEVIATES, tails[0])
    return replace(
        centering,
        strengths=np.array([strengths[rows].mean() for rows in classes]),
        tails=tails,
        peer_spreads=np.array([peer_spread(centered[rows], person[rows]) for rows in classes]),
        least_strength=np.array(_least_strength(strengths[~enrolled], found[~enrolled])),
        people=np.array(len(templates)),
    )


def _tail(scores: Floats) -> Floats:
    """Strangers' scores are normal but for the look-alikes, whom a high power takes in."""
    normal = NormalDist()
    measured = np.linspace(0, -normal.inv_cdf(10 / len(scores)), 40)
    quantiles = np.quantile(scores, [normal.cdf(each) for each in measured])
    powers = np.array([0, 1, 12])
    factors = np.linalg.lstsq(measured[:, None] ** powers, quantiles.clip(max=HIGHEST_STRANGER))[0]
    factors[-1] = max(factors[-1], 0)
    within = np.minimum(DEVIATES, measured[-1])
    beyond = BEYOND_MEASURED * factors[1] * (DEVIATES - within)
    return np.asarray(within[:, None] ** powers @ factors + beyond, np.float32)


def _least_strength(strengths: Floats, found: NDArray[np.bool_]) -> float:
    order = np.argsort(strengths)
    window = 100
    shares = np.convolve(found[order], np.ones(window) / window, "valid")
    return float(strengths[order][np.argmax(shares >= LEAST_FOUND) + window // 2])


def write(population: Population) -> None:
    arrays = population.to_arrays().items()
    lines = (
        f'  "{name}": {json.dumps(array.astype(float).round(4).tolist())}' for name, array in arrays
    )
    BUILT_IN_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fitted = [each for each in sorted(Path(sys.argv[1]).iterdir()) if each.name >= FIRST_FITTED]
    write(fit(**embed(fitted, Settings().model_files)))
    print(f"wrote {BUILT_IN_FILE}, from {len(fitted)} people")
