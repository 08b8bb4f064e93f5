"""Screening single photos, by `stillwatch evaluate`'s protocol, on people kept out of the fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from stillwatch.evaluation.dataset import Dataset
from stillwatch.evaluation.estimates import Estimate
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.loading import load_dataset
from stillwatch.evaluation.protocols import screening
from stillwatch.evaluation.study import Study
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.models import Models
from tools.splits import FIRST_FITTED_LFW

RATES = (0.003, 0.01, 0.05)


class Row(NamedTuple):
    name: str
    listed: int
    rate: float
    flagged: Estimate
    missed: Estimate


def lfw(data: Path, models: Models, repeats: int = 10) -> Iterator[Row]:
    whole = load_dataset(data / "lfw")
    unfitted = [shot for shot in whole.shots if shot.person < FIRST_FITTED_LFW]
    return _screen("LFW", replace(whole, shots=unfitted), models, (10, 100, 1000), repeats)


def studios(data: Path, models: Models, track_repeats: int = 10) -> Iterator[Row]:
    london = load_dataset(data / "london/smiling", stills=data / "london/neutral")
    yield from _screen("London", london, models, (10, 51), repeats=20)
    photos = load_dataset(data / "faces95")
    photos = replace(photos, shots=[shot for shot in photos.shots if int(shot.path.stem) % 4 == 1])
    yield from _screen("faces95, photos", photos, models, (10, 36), repeats=20)
    tracks = load_dataset(data / "faces95", tracks=True)
    yield from _screen("faces95, tracks", tracks, models, (10, 36), track_repeats)


def _screen(
    name: str, dataset: Dataset, models: Models, sizes: Sequence[int], repeats: int
) -> Iterator[Row]:
    faces = FaceCache(load_detector("yunet", models))
    study = Study(
        dataset, faces, models, repeats=repeats, list_sizes=sizes, false_alarm_rates=RATES
    )
    table = screening.run(study).table("At the rate that was set")
    ours = [row for row in table if row["Method"] == "deep"]
    for (listed, rate), row in zip(product(sizes, RATES), ours, strict=True):
        yield Row(name, listed, rate, row["False alarms"], row["Missed"])
