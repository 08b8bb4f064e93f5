"""A camera's own measurement, on infants whom the recognizer's impostor model knows nothing of.

python -m tools.accuracy.measurement DATA_FOLDER

Twenty infants are listed. Half of the others pass the camera, and the other half, whom it never
saw, show what share of strangers is flagged afterward. A passage is one face: the photo, or a copy
of it as a poor camera would record it.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE, Conditions
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.recognizers.gallery import Gallery
from stillwatch.recognizers.local import encode, fit_person
from stillwatch.recognizers.measurement import Histograms, TopScores, top_scores
from stillwatch.recognizers.walks import decide_without
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.stills import find_faces
from tools.degrading import degraded

LISTED, COPIES = 20, 3
TRACKS = (0, 200, 500, 1000, 2000)
CONDITIONS = Conditions(LISTED, final=True)


class Infant(NamedTuple):
    photo: Face
    passages: list[tuple[Arrays, Arrays]]
    """The evidence and the probes of each."""


def infants(data: Path, recognizer: Recognizer[Any]) -> Iterator[Infant]:
    detector, rng = load_detector("yunet", recognizer.models), np.random.default_rng(0)
    for path in sorted((data / "utkface/0-3").iterdir()):
        for photo in find_faces(detector, decode_photo(path.read_bytes()))[:1]:
            copies = (detector.refine(degraded(photo, rng)) for _ in range(COPIES))
            passages = [
                recognizer.observe({}, [face], encode(recognizer, [face]), CONDITIONS)
                for face in (photo, *copies)
                if face
            ]
            yield Infant(photo, passages)


def flagged(
    recognizer: Recognizer[Any], everyone: Sequence[Infant], lists: int = 20
) -> dict[int, list[float]]:
    """By the number of tracks measured: the share of strangers flagged, for each random list."""
    shares: dict[int, list[float]] = {count: [] for count in TRACKS}
    for seed in range(lists):
        rng, gallery = np.random.default_rng(seed), Gallery(recognizer)
        order = [everyone[index] for index in rng.permutation(len(everyone))]
        for number, infant in enumerate(order[:LISTED]):
            gallery.put(f"infant {number}", fit_person(recognizer, [infant.photo]))
        seen, unseen = (_scores(recognizer, gallery, order[LISTED + half :: 2]) for half in (0, 1))
        passing = [seen[index] for index in rng.integers(len(seen), size=TRACKS[-1])]
        for count in TRACKS:
            histograms = Histograms()
            histograms.add(passing[:count])
            nominal = histograms.correction().nominal_rate(DEFAULT_FALSE_ALARM_RATE)
            shares[count].append(float(np.mean([each.best <= nominal for each in unseen])))
    return shares


def _scores(
    recognizer: Recognizer[Any], gallery: Gallery, strangers: Sequence[Infant]
) -> list[TopScores]:
    """Of the passages that are good enough to judge."""
    found = []
    for evidence, probes in (passage for each in strangers for passage in each.passages):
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
    for count, own in flagged(deep, list(infants(Path(sys.argv[1]), deep))).items():
        print(f"| {count:,} | {100 * np.mean(own):.2f} | {100 * max(own):.2f} |")
