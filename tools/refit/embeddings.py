"""The embeddings that the reference is fitted on, of the people who are set aside for fitting."""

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
class Embeddings:
    """A row for each face: a photo, or a copy of one as a poor camera would record it."""

    groups: NDArray[np.str_]
    """A group holds similar people, as each of BFW's demographic groups does."""
    people: NDArray[np.intp]
    photos: NDArray[np.intp]
    is_clean: NDArray[np.bool_]
    vectors: Floats
    templates: Floats
    """The mean of the face's views, or its own vector where it is never enrolled."""

    @property
    def is_adult(self) -> NDArray[np.bool_]:
        """Whether each face is of an adult who wears no mask."""
        return ~np.isin(self.groups, (INFANTS, CHILDREN, MASKED))


def groups_of(data: Path, *, fitting: bool) -> dict[str, splits.People]:
    masks = (
        [p for p in own if "masked-" in p.name] for own in splits.masked(data, fitting=fitting)
    )
    return {
        **splits.bfw(data, fitting=fitting),
        **splits.utkface(data, fitting=fitting),
        MASKED: [own for own in masks if own],
        LFW: splits.lfw(data, fitting=fitting),
    }


def embed(data: Path, models: Models) -> Embeddings:
    detector, embedder = load_detector("yunet", models), Embedder(DeepOptions(), models)
    rng, rows = np.random.default_rng(0), []
    everyone = [
        (group, own) for group, all_ in groups_of(data, fitting=True).items() for own in all_
    ]
    for person, (group, paths) in enumerate(everyone):
        for face in subjects_of(detector, paths):
            photo = len(rows)
            views = embedded(embedder, [face] if group in COHORT_ONLY else views_of([face]))
            rows.append((group, person, photo, True, views[0], views.mean(axis=0)))
            if group not in COHORT_ONLY and (copy := detector.refine(degraded(face, rng))):
                (vector,) = embedder([copy])
                rows.append((group, person, photo, False, vector, vector))
    return Embeddings(*map(np.array, zip(*rows, strict=True)))
