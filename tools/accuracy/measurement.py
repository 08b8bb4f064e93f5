"""A camera's own measurement, on infants, with the infants left out of `deep`'s cohort.

python -m tools.accuracy.measurement DATA_FOLDER

Twenty infants are listed. Four fifths of the others pass the camera, and the fifth that it never
saw shows what share of strangers is flagged afterward; each fifth takes its turn. A passage is one
face: the photo, or a copy of it as a poor camera would record it.
"""

import sys
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays, Floats, unit
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, fit_person
from stillwatch.matching.measurement import Histograms, TopScores, top_scores
from stillwatch.matching.track_merging import decide_without
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE, Conditions
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.stills import find_faces
from tools.degrading import degraded

LISTED, COPIES, FOLDS = 20, 3, 5
SAME_CHILD = 0.85
"""A few children are in the data twice. A photo with this cosine to an earlier one is left out."""
TRACKS = (0, 200, 500, 1000, 2000)
CONDITIONS = Conditions(LISTED, final=True)


class Infant(NamedTuple):
    photo: Face
    passages: list[tuple[Face, Arrays]]
    """With their features. The first is the photo itself."""


def infants(data: Path, deep: Deep) -> Iterator[Infant]:
    detector, rng = load_detector("yunet", deep.models), np.random.default_rng(0)
    earlier: list[Floats] = []
    for path in sorted((data / "utkface/0-3").iterdir()):
        for photo in find_faces(detector, decode_photo(path.read_bytes()))[:1]:
            faces = [photo, *(detector.refine(degraded(photo, rng)) for _ in range(COPIES))]
            passages = [(face, encode(deep, [face])) for face in faces if face]
            (vector,) = unit(passages[0][1]["sface"])
            if all(vector @ each < SAME_CHILD for each in earlier):
                yield Infant(photo, passages)
            earlier.append(vector)


def without_infants(deep: Deep, everyone: Sequence[Infant]) -> Deep:
    """A copy of `deep` without the centroids that are over half as near infants as the nearest."""
    reference, altered = deep.reference, copy(deep)
    vectors = np.concatenate([each.passages[0][1]["sface"] for each in everyone])
    directions = unit(reference.population.centered(vectors) @ reference.cohort.metric)
    centroids = reference.cohort.centroids
    similarity = centroids @ directions.mean(axis=0)
    cohort = replace(reference.cohort, centroids=centroids[similarity < similarity.max() / 2])
    altered.reference = replace(reference, cohort=cohort)
    return altered


def flagged(
    recognizer: Recognizer[Any], everyone: Sequence[Infant], lists: int = 20
) -> dict[int, list[float]]:
    """By the number of tracks measured: the share of strangers flagged, for each random list."""
    shares: dict[int, list[float]] = {count: [] for count in TRACKS}
    observed = [
        [recognizer.observe({}, [face], features, CONDITIONS) for face, features in each.passages]
        for each in everyone
    ]
    for seed in range(lists):
        rng, gallery = np.random.default_rng(seed), Gallery(recognizer)
        order = rng.permutation(len(everyone))
        for index in order[:LISTED]:
            gallery.put(f"infant {index}", fit_person(recognizer, [everyone[index].photo]))
        impostors = [observed[index] for index in order[LISTED:]]
        folds = [_scores(recognizer, gallery, impostors[fold::FOLDS]) for fold in range(FOLDS)]
        turns = [_after_measuring(folds, unseen, rng) for unseen in folds]
        for count, share in zip(TRACKS, np.mean(turns, axis=0).tolist(), strict=True):
            shares[count].append(share)
    return shares


def _after_measuring(
    folds: Sequence[list[TopScores]], unseen: list[TopScores], rng: np.random.Generator
) -> list[float]:
    """The share of one fold that is flagged, once the others have made each number of TRACKS."""
    seen = [each for fold in folds if fold is not unseen for each in fold]
    histograms, shares = Histograms(), []
    for count in np.diff(TRACKS, prepend=0):
        histograms.add(seen[index] for index in rng.integers(len(seen), size=count))
        nominal = histograms.correction().nominal_rate(DEFAULT_FALSE_ALARM_RATE)
        shares.append(float(np.mean([each.best <= nominal for each in unseen])))
    return shares


def _scores(
    recognizer: Recognizer[Any], gallery: Gallery, impostors: Sequence[list[tuple[Arrays, Arrays]]]
) -> list[TopScores]:
    """The top scores of the passages that are good enough to decide on."""
    found = []
    for evidence, probes in (passage for each in impostors for passage in each):
        rankings = gallery.search(probes)[0]
        found.append(
            top_scores(partial(decide_without, recognizer, evidence, rankings, CONDITIONS))
        )
    return [each for each in found if each]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    deep = Deep({}, Settings().model_files)
    print("| tracks measured | strangers flagged, % | on the worst list, % |")
    found = list(infants(Path(sys.argv[1]), deep))
    for count, own in flagged(without_infants(deep, found), found).items():
        print(f"| {count:,} | {100 * np.mean(own):.2f} | {100 * max(own):.2f} |")
