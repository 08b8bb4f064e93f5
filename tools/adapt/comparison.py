"""Measure SFace with and without its delta: `python -m tools.adapt.comparison DATA_FOLDER`.

Nobody here was trained on. Scores are cosines after the mean face of that norm is taken away, and
each figure has its own threshold, so that the embedders are compared apart from any decision rule.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import cosine_similarity

from stillwatch.arrays import Floats
from stillwatch.recognizers.deep.embedder import DELTA_FILE, DeepOptions, Embedder
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.face import Face, cut_face
from stillwatch.vision.media.video import Video
from tools import splits
from tools.accuracy.footage import HARDER, ORIGINAL, Labels
from tools.degrading import degraded
from tools.subjects import subjects_of

FMR = 0.001
FALSE_ALERTS = [0, 1, 3, 7]


class LabeledFace(NamedTuple):
    person: str
    source: str
    """The photo or clip. A face is never compared with its own source."""
    face: Face


class FaceSet(NamedTuple):
    name: str
    stills: list[LabeledFace]
    probes: list[LabeledFace]


Encode = Callable[[Sequence[LabeledFace]], Floats]


def photo_sets(data: Path, detector: Detector) -> Iterator[FaceSet]:
    """Every photo against every other of its group, as it is and degraded."""
    rng = np.random.default_rng(1)
    lfw = [photos for photos in splits.lfw(data, fitting=False) if len(photos) > 1]
    for group, people in ({"LFW": lfw} | splits.bfw(data, fitting=False)).items():
        clean = _labeled_faces(detector, [photo for photos in people for photo in photos])
        poor = (each._replace(face=detector.refine(degraded(each.face, rng))) for each in clean)
        yield FaceSet(f"{group}, clean", clean, clean)
        yield FaceSet(f"{group}, degraded", clean, [each for each in poor if each.face])


def crowd_sets(data: Path, detector: Detector) -> Iterator[FaceSet]:
    """Each labeled face of the crowd, five frames a second, against the ChokePoint stills."""
    folder = data / "chokepoint"
    labels = Labels(folder / "crowd_faces.csv")
    stills = _labeled_faces(detector, sorted((folder / "stills").iterdir()))
    stills = [each._replace(person=Path(each.source).stem) for each in stills]
    for version in (ORIGINAL, *HARDER):
        probes = [
            LabeledFace(walker, version.name, face)
            for frame in Video(version.render(folder / "crowd.mp4"), 5)
            for found in detector.detect(frame.image)
            if (walker := labels.whose(version, frame.index, found.box))
            and (face := detector.refine(cut_face(frame.image, found)))
        ]
        yield FaceSet(f"crowd, {version.name}", stills, probes)


def _labeled_faces(detector: Detector, photos: Sequence[Path]) -> list[LabeledFace]:
    found = ((photo, face) for photo in photos for face in subjects_of(detector, [photo]))
    return [LabeledFace(photo.parent.name, str(photo), face) for photo, face in found]


def centered_by(embedder: Embedder, faces: Sequence[Face]) -> Encode:
    """Wrap the embedder to subtract the mean of these faces, fitted as linear in the norm."""
    raw = cache(lambda face: embedder([face])[0])
    population = np.array([raw(face) for face in faces])
    norms = np.linalg.norm(population, axis=1)
    slope, intercept = np.polyfit(norms, population, 1)
    limits = np.quantile(norms, [0.01, 0.9])

    def encode(labeled: Sequence[LabeledFace]) -> Floats:
        vectors = np.array([raw(each.face) for each in labeled])
        return vectors - intercept - np.linalg.norm(vectors, axis=1)[:, None].clip(*limits) * slope

    return encode


def fnmr(face_set: FaceSet, stills: Encode, probes: Encode) -> float:
    """The false non-match rate: the share of genuine pairs under the threshold that gives FMR."""
    scores = cosine_similarity(probes(face_set.probes), stills(face_set.stills))
    mated, apart = _same(face_set, "person"), ~_same(face_set, "source")
    threshold = np.quantile(scores[~mated], 1 - FMR)
    return float(np.mean(scores[mated & apart] <= threshold))


def missed_walks(
    face_sets: Sequence[FaceSet], others: Sequence[LabeledFace], stills: Encode, probes: Encode
) -> list[int]:
    """Misses at each of FALSE_ALERTS, with each walker's faces pooled, and `others` listed too.

    Every second still is listed, and then the rest, so each walker is once a stranger.
    """
    true, false = [], []
    for face_set in face_sets:
        vectors = probes(face_set.probes)
        owners = np.array([each.person for each in face_set.probes])
        weighted = vectors * np.square(vectors).sum(axis=1, keepdims=True)
        walkers = np.unique(owners)
        pools = (walkers[:, None] == owners) @ weighted
        for half in (0, 1):
            listed = [*face_set.stills[half::2], *others]
            names = [each.person for each in listed]
            for walker, row in zip(walkers, cosine_similarity(pools, stills(listed)), strict=True):
                if walker in names:
                    true.append(row.max() if names[row.argmax()] == walker else -1)
                else:
                    false.append(row.max())
    return [int(np.sum(true <= threshold)) for threshold in np.sort(false)[::-1][FALSE_ALERTS]]


def _same(face_set: FaceSet, field: str) -> NDArray[np.bool_]:
    probes = np.array([getattr(each, field) for each in face_set.probes])
    return probes[:, None] == np.array([getattr(each, field) for each in face_set.stills])


def compare(data: Path) -> None:
    models = Settings().model_files
    detector = load_detector("yunet", models)
    photos, crowd = list(photo_sets(data, detector)), list(crowd_sets(data, detector))
    lfw = [each.face for face_set in photos[:2] for each in face_set.probes]
    plain, adapted = (
        centered_by(Embedder(DeepOptions(), models, delta=delta), lfw)
        for delta in (None, DELTA_FILE)
    )
    pairs = (plain, plain), (adapted, adapted), (plain, adapted)
    print("| missed | plain | adapted | adapted, against plain stills |\n|---|---|---|---|")
    for face_set in (*photos, *crowd):
        cells = (f"{fnmr(face_set, *pair):.1%}" for pair in pairs)
        print(f"| {face_set.name} | {' | '.join(cells)} |", flush=True)
    cells = (str(missed_walks(crowd[1:], photos[0].stills, *pair)) for pair in pairs)
    print(f"| walks in the harder versions, at {FALSE_ALERTS} false alerts | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare(Path(sys.argv[1]))
