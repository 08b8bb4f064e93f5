"""Measure SFace with and without its delta: `python -m tools.adapt.comparison DATA_FOLDER`.

Nobody here was trained on. Scores are cosines after the mean still is taken away, and each figure
has its own threshold, so that the embedders are compared apart from any decision rule.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.face import Face, cut_face
from stillwatch.vision.media.video import Video
from tools import splits
from tools.accuracy.footage import HARDER, ORIGINAL, Labels
from tools.adapt.faces import subject_of
from tools.degrading import degraded

FALSE_MATCH_RATE = 0.001


class Sample(NamedTuple):
    person: str
    source: str
    """The photo or clip. A face is never compared with its own source."""
    face: Face


class Trial(NamedTuple):
    name: str
    stills: list[Sample]
    probes: list[Sample]


def photo_trials(data: Path, detector: Detector) -> Iterator[Trial]:
    """Every photo against every other of its group, as it is and degraded."""
    rng = np.random.default_rng(1)
    lfw = [photos for photos in splits.lfw(data, fitting=False) if len(photos) > 1]
    for group, people in ({"LFW": lfw} | splits.bfw(data, fitting=False)).items():
        clean = _samples(detector, [photo for photos in people for photo in photos])
        poor = (each._replace(face=detector.refine(degraded(each.face, rng))) for each in clean)
        yield Trial(f"{group}, clean", clean, clean)
        yield Trial(f"{group}, degraded", clean, [each for each in poor if each.face])


def crowd_trials(data: Path, detector: Detector) -> Iterator[Trial]:
    """Each labeled face of the crowd, five frames a second, against the ChokePoint stills."""
    folder = data / "chokepoint"
    labels = Labels(folder / "crowd_faces.csv")
    stills = _samples(detector, sorted((folder / "stills").iterdir()))
    stills = [each._replace(person=Path(each.source).stem) for each in stills]
    for version in (ORIGINAL, *HARDER):
        probes = [
            Sample(walker, version.name, face)
            for frame in Video(version.render(folder / "crowd.mp4"), 5)
            for found in detector.detect(frame.image)
            if (walker := labels.whose(version, frame.index, found.box))
            and (face := detector.refine(cut_face(frame.image, found)))
        ]
        yield Trial(f"crowd, {version.name}", stills, probes)


def _samples(detector: Detector, photos: Sequence[Path]) -> list[Sample]:
    found = ((photo, subject_of(detector, photo)) for photo in photos)
    return [Sample(photo.parent.name, str(photo), face) for photo, face in found if face]


def miss_rate(trial: Trial, stills: Floats, probes: Floats) -> float:
    """The share of one person's pairs under the score that FALSE_MATCH_RATE of the others pass."""
    center = stills.mean(axis=0)
    stills, probes = stills - center, probes - center
    scores = probes @ stills.T / np.outer(*(np.linalg.norm(v, axis=1) for v in (probes, stills)))
    mated, apart = _same(trial, "person"), ~_same(trial, "source")
    threshold = np.quantile(scores[~mated], 1 - FALSE_MATCH_RATE)
    return float(np.mean(scores[mated & apart] <= threshold))


def _same(trial: Trial, field: str) -> NDArray[np.bool_]:
    probes, stills = ([getattr(s, field) for s in side] for side in (trial.probes, trial.stills))
    return np.array(probes)[:, None] == np.array(stills)


def compare(data: Path) -> None:
    models = Settings().model_files
    detector = load_detector("yunet", models)
    plain, adapted = Embedder(DeepOptions(), models, delta=None), Embedder(DeepOptions(), models)
    print("| missed, % | plain | adapted | adapted, against plain stills |\n|---|---|---|---|")
    for trial in (*photo_trials(data, detector), *crowd_trials(data, detector)):
        stills, probes = (
            [embedder([each.face for each in side]) for embedder in (plain, adapted)]
            for side in (trial.stills, trial.probes)
        )
        rates = (miss_rate(trial, stills[a], probes[b]) for a, b in ((0, 0), (1, 1), (0, 1)))
        print(f"| {trial.name} | {' | '.join(f'{100 * rate:.1f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare(Path(sys.argv[1]))
