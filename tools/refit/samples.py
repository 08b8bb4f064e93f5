"""The vectors that the reference is fitted on, from the people who are set aside for fitting."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Floats
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.views import embedded, views_of
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.models import Models
from tools import splits
from tools.degrading import degraded
from tools.subjects import subjects_of

INFANTS, CHILDREN, MASKED, LFW = "0-3", "4-12", "masked", "lfw"
COHORT_ONLY = ("13-19", "20-69", "70-up")
"""Many of these people are in the data twice, so their pairs are not impostors."""


@dataclass(frozen=True)
class Samples:
    """A row for each face: a photo, or a copy of one as a poor camera would record it."""

    kinds: NDArray[np.str_]
    """Faces of one kind are of like people, such as one of BFW's groups."""
    people: NDArray[np.intp]
    photos: NDArray[np.intp]
    is_clean: NDArray[np.bool_]
    vectors: Floats
    templates: Floats
    """The mean of the face's views, or its own vector where it is never enrolled."""

    @property
    def is_adult(self) -> NDArray[np.bool_]:
        """And wears no mask."""
        return ~np.isin(self.kinds, (INFANTS, CHILDREN, MASKED))


def kinds_of(data: Path, *, fitting: bool) -> dict[str, splits.People]:
    masks = (
        [p for p in own if "masked-" in p.name] for own in splits.masked(data, fitting=fitting)
    )
    return {
        **splits.bfw(data, fitting=fitting),
        **splits.utkface(data, fitting=fitting),
        MASKED: [own for own in masks if own],
        LFW: splits.lfw(data, fitting=fitting),
    }


def embed(data: Path, models: Models) -> Samples:
    detector, embedder = load_detector("yunet", models), Embedder(DeepOptions(), models)
    rng, rows = np.random.default_rng(0), []
    everyone = [(kind, own) for kind, all_ in kinds_of(data, fitting=True).items() for own in all_]
    for person, (kind, paths) in enumerate(everyone):
        for face in subjects_of(detector, paths):
            photo = len(rows)
            views = embedded(embedder, [face] if kind in COHORT_ONLY else views_of([face]))
            rows.append((kind, person, photo, True, views[0], views.mean(axis=0)))
            if kind not in COHORT_ONLY and (copy := detector.refine(degraded(face, rng))):
                (vector,) = embedder([copy])
                rows.append((kind, person, photo, False, vector, vector))
    return Samples(*map(np.array, zip(*rows, strict=True)))
