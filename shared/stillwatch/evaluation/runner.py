"""A recognizer under test, which encodes each shot and fits each person only once."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from stillwatch.arrays import Arrays, Floats, row_count, stacked
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.progress import Progress, in_parallel, unreported
from stillwatch.matching.local import encode
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.vision.face import Face

BATCH = 16


class Runner:
    """Runs the product's own steps on shots, which must have passed `FaceCache.with_faces`."""

    def __init__(
        self, recognizer: Recognizer[Any], faces: FaceCache, progress: Progress = unreported
    ) -> None:
        self.recognizer = recognizer
        self.faces = faces
        self._progress = progress
        self._features: dict[Face, Arrays] = {}
        self._models: dict[tuple[Shot, ...], Floats] = {}

    def features(self, shots: Sequence[Shot]) -> Arrays:
        """Encode the shots that are new, and return a row of features for each shot."""
        self.faces.with_faces(shots)
        faces = self.faces.of(shots)
        fresh = [face for face in dict.fromkeys(faces) if face not in self._features]
        batches = [fresh[start : start + BATCH] for start in range(0, len(fresh), BATCH)]
        task = f"Encoding ({self.recognizer.name})"
        for encoded in in_parallel(self._encode, batches, task, self._progress):
            self._features.update(encoded)
        return stacked([self._features[face] for face in faces])

    def models(self, people: Iterable[Sequence[Shot]]) -> Floats:
        """A row for each person, enrolled from their shots."""
        keys = [tuple(shots) for shots in people]
        fresh = [key for key in dict.fromkeys(keys) if key not in self._models]
        self.faces.with_faces(shot for key in fresh for shot in key)
        in_parallel(self._fit, fresh, f"Enrolling ({self.recognizer.name})", self._progress)
        return np.array([self._models[key] for key in keys])

    def scores(self, people: Iterable[Sequence[Shot]], probes: Sequence[Shot]) -> Floats:
        """(probes, people) scores, with each probe taken alone and before any threshold."""
        prepared = self.recognizer.prepare(self.models(people))
        self.features(probes)
        scores = np.empty((len(probes), len(prepared)), np.float32)
        for camera in {shot.camera for shot in probes}:
            rows = [row for row, shot in enumerate(probes) if shot.camera == camera]
            observed = [self._probes_of(probes[row]) for row in rows]
            starts = np.cumsum([0, *map(row_count, observed[:-1])])
            scored = self.recognizer.score(prepared, stacked(observed), camera)
            # A recognizer may make several probes of one face.
            scores[rows] = np.maximum.reduceat(scored, starts)
        return scores

    def observe(
        self, evidence: Arrays, shot: Shot, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        """Take in a track's next shot, which `features` has encoded."""
        face = self.faces[shot]
        return self.recognizer.observe(evidence, [face], self._features[face], conditions)

    def _probes_of(self, shot: Shot) -> Arrays:
        conditions = Conditions(camera=shot.camera, photo=True, final=True)
        return self.observe({}, shot, conditions)[1]

    def _encode(self, faces: Sequence[Face]) -> dict[Face, Arrays]:
        features = encode(self.recognizer, faces) if faces else {}
        return {
            face: {name: rows[row : row + 1] for name, rows in features.items()}
            for row, face in enumerate(faces)
        }

    def _fit(self, shots: tuple[Shot, ...]) -> None:
        faces = self.faces.of(shots)
        views = self.recognizer.views(faces)
        fresh = self._encode([view for view in dict.fromkeys(views) if view not in self._features])
        # Altered copies are never used again, so only the faces' own features are kept.
        self._features.update({face: fresh[face] for face in faces if face in fresh})
        rows = [fresh.get(view) or self._features[view] for view in views]
        self._models[shots] = self.recognizer.fit(stacked(rows))
