"""What a protocol is given to work with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Dataset, Shot, evenly_spaced
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.progress import Progress, unreported
from stillwatch.evaluation.runner import Runner
from stillwatch.limits import MAX_CALIBRATION_FACES
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.vision.models import SFACE, Models


@dataclass(frozen=True)
class Study:
    """A data set, and the user's choices. Where one is None or empty, the protocol chooses."""

    dataset: Dataset
    faces: FaceCache
    models: Models
    recognizer: str = "deep"
    """For a protocol that suits any recognizer."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """For the recognizer that is being measured."""
    repeats: int | None = None
    list_sizes: Sequence[int] = ()
    false_alarm_rates: Sequence[float] = (DEFAULT_FALSE_ALARM_RATE, 0.01, 0.05)
    calibration_people: int | None = None
    """How many of the data set's people to calibrate on, and so leave out of the test."""
    scales: Sequence[float] = (1,)
    """The sizes at which to try each probe, as shares of its own."""
    seed: int = 0
    progress: Progress = unreported

    @cached_property
    def deep(self) -> Runner | None:
        """The default recognizer to compare with, or None if SFace would have to be downloaded."""
        return self.runner("deep") if (self.models.folder / SFACE.name).exists() else None

    def splits(self, default_repeats: int) -> Iterator[np.random.Generator]:
        """Yield a seeded random generator for each repeat."""
        repeats = self.repeats or default_repeats
        for repeat in range(repeats):
            self.progress("Repeats", repeat / repeats)
            yield np.random.default_rng([self.seed, repeat])
        self.progress("Repeats", 1)

    def calibration_faces(self, shots: Sequence[Shot]) -> list[CalibrationFace]:
        """The faces in some shots, thinned evenly to the most that a site would keep."""
        kept = self.faces.with_faces(evenly_spaced(shots, MAX_CALIBRATION_FACES))
        return [CalibrationFace(self.faces[shot], shot.person, shot.camera) for shot in kept]

    def runner(
        self, name: str, options: Mapping[str, Any] | None = None, passers_by: Sequence[Shot] = ()
    ) -> Runner:
        """A recognizer, calibrated on `passers_by` if there are any."""
        build = partial(recognizer_class(name), options or {}, self.models)
        recognizer = build()
        if passers_by:
            report = partial(self.progress, f"Calibrating ({name})")
            recognizer = build(recognizer.calibrate(self.calibration_faces(passers_by), report))
            report(1)
        elif recognizer.needs_calibration:
            raise InvalidInputError(
                f"{name} has to be calibrated first: give other people's faces with --passers-by, "
                "or set some aside with --calibration-people"
            )
        return Runner(recognizer, self.faces, self.progress)
