"""A recognizer under test, which encodes each shot and fits each person only once."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.faces import Faces
from stillwatch.evaluation.progress import Progress, in_parallel, unreported
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.local import encode, fit_person

BATCH = 16


class Subject:
    """Runs the product's own steps on shots. Every shot has to show a face: see `Faces.found`."""

    def __init__(
        self, recognizer: Recognizer[Any], faces: Faces, progress: Progress = unreported
    ) -> None:
        self.recognizer = recognizer
        self.faces = faces
        self._progress = progress
        self._features: dict[Shot, Arrays] = {}
        self._models: dict[tuple[Shot, ...], Floats] = {}

    def features(self, shots: Sequence[Shot]) -> Arrays:
        """A row for each shot."""
        fresh = self.faces.found(
            each for each in dict.fromkeys(shots) if each not in self._features
        )
        batches = [fresh[start : start + BATCH] for start in range(0, len(fresh), BATCH)]
        in_parallel(self._encode, batches, f"Encoding ({self.recognizer.name})", self._progress)
        return _stacked([self._features[shot] for shot in shots])

    def models(self, people: Iterable[Sequence[Shot]]) -> Floats:
        """A row for each person, enrolled from their shots."""
        keys = [tuple(shots) for shots in people]
        fresh = [key for key in dict.fromkeys(keys) if key not in self._models]
        self.faces.found(shot for key in fresh for shot in key)
        in_parallel(self._fit, fresh, f"Enrolling ({self.recognizer.name})", self._progress)
        return np.array([self._models[key] for key in keys])

    def scores(self, people: Iterable[Sequence[Shot]], probes: Sequence[Shot]) -> Floats:
        """(probes, people) scores, with each probe taken alone and before any threshold."""
        models = self.models(people)
        self.features(probes)
        scores = np.empty((len(probes), len(models)), np.float32)
        for camera in {shot.camera for shot in probes}:
            rows = [row for row, shot in enumerate(probes) if shot.camera == camera]
            observed = [self._observe(probes[row]) for row in rows]
            starts = np.cumsum([0, *(len(next(iter(each.values()))) for each in observed[:-1])])
            scored = self.recognizer.score(models, _stacked(observed), camera)
            # A recognizer may make several probes of one face.
            scores[rows] = np.maximum.reduceat(scored, starts)
        return scores

    def _observe(self, shot: Shot) -> Arrays:
        conditions = Conditions(camera=shot.camera, photo=True, final=True)
        return self.recognizer.observe({}, [self.faces[shot]], self._features[shot], conditions)[1]

    def _encode(self, shots: Sequence[Shot]) -> None:
        features = encode(self.recognizer, self.faces.of(shots))
        for row, shot in enumerate(shots):
            self._features[shot] = {name: rows[row : row + 1] for name, rows in features.items()}

    def _fit(self, shots: tuple[Shot, ...]) -> None:
        self._models[shots] = fit_person(self.recognizer, self.faces.of(shots))


def _stacked(parts: Sequence[Arrays]) -> Arrays:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
