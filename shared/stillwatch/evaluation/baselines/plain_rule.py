"""The usual way to screen: the best cosine between raw SFace embeddings of any single frame."""

from collections.abc import Sequence

import numpy as np

from stillwatch.arrays import Floats, unit
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.progress import in_parallel, unreported
from stillwatch.evaluation.runner import Runner
from stillwatch.evaluation.screening.passages import Passage, PassageResult
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder

USUAL_THRESHOLD = 0.363
"""The cosine that OpenCV's documentation gives for SFace."""


class PlainRule:
    """Scores every searched frame. Its only setting is the usual threshold."""

    def __init__(self, deep: Runner, passages: Sequence[Passage]) -> None:
        """It takes the faces that `deep` has found, and embeds them with SFace as published."""
        self._faces = deep.faces
        self._embedder = Embedder(DeepOptions(), deep.recognizer.models, delta=None)
        self._units: dict[Shot, Floats] = {}
        self.prepare([shot for passage in passages for _, shot in passage.sightings])

    def prepare(self, shots: Sequence[Shot]) -> None:
        fresh = [shot for shot in dict.fromkeys(shots) if shot not in self._units]
        self._faces.with_faces(fresh)
        vectors = in_parallel(
            lambda e: self._embedder([e])[0], self._faces.of(fresh), "", unreported
        )
        self._units.update(zip(fresh, map(unit, vectors), strict=True))

    def screen(self, stills: Sequence[Shot], passages: Sequence[Passage]) -> list[PassageResult]:
        templates = np.array([self._units[still] for still in stills])
        outcomes = []
        for passage in passages:
            outcome = PassageResult([None])
            for _, shot in passage.sightings:
                cosines = templates @ self._units[shot]
                person, cosine = stills[int(cosines.argmax())].person, float(cosines.max())
                outcome.note(person, cosine)
                if cosine >= USUAL_THRESHOLD and outcome.named[0] is None:
                    outcome.named[0] = person
            outcomes.append(outcome)
        return outcomes
