"""The recognizer: calibrating, enrolling and scoring."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from stillwatch.algorithms import identities
from stillwatch.algorithms.identities import PersonLabels, assign_folds, best_faces
from stillwatch.arrays import Arrays, Floats
from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.averaging import AveragingRecognizer
from stillwatch.recognizers.base import CalibrationFace, Options
from stillwatch.recognizers.esvm.descriptors import DESCRIPTORS
from stillwatch.recognizers.esvm.ensemble import draw_subspaces, fused_scores
from stillwatch.recognizers.esvm.features import (
    degraded_copies,
    describe,
    joined,
    learn_whitening,
    normalize,
)
from stillwatch.recognizers.esvm.schemes import assign_pools
from stillwatch.recognizers.tail import Tail
from stillwatch.vision.face import Face
from stillwatch.vision.quality import quality
from stillwatch.vision.tracks.sampling import Sampling

COPIES = 12
"""Degraded copies of a person's faces, on which the sigmoids are fitted."""

MAX_DEGRADED = 500
ENROLLED_PER_FOLD = 12
MAX_PROBES_PER_FOLD = 1000


class EsvmOptions(Options):
    scheme: int = Field(2, ge=1, le=3)
    """The negatives: 1, other people's stills; 2, all calibration faces; 3, a pool per camera."""
    selection: bool = False
    """Dynamic selection. It doubles a model's size, and did not raise accuracy where measured."""
    whiten: bool = True
    """Damp the ways in which one person's faces differ at the site."""
    reframe: bool = True
    """Describe each face under several framings and their reflections, and take the mean."""
    seed: int = Field(0, ge=0)
    """For the random subspaces."""


@dataclass(frozen=True)
class DescribedFaces:
    """Calibration faces, with their descriptors."""

    faces: Sequence[Face]
    descriptors: dict[str, Floats]
    cameras: NDArray[np.str_]
    people: PersonLabels

    def only(self, rows: NDArray[np.intp]) -> DescribedFaces:
        descriptors = {name: values[rows] for name, values in self.descriptors.items()}
        faces = [self.faces[row] for row in rows]
        return DescribedFaces(faces, descriptors, self.cameras[rows], self.people[rows])


class Esvm(AveragingRecognizer[EsvmOptions]):
    name = "esvm"
    options_class = EsvmOptions
    channels = tuple(DESCRIPTORS)
    prior_spread = 0.033
    # A face is cheap to encode and is weak evidence alone, so a track is sampled often.
    sampling = Sampling(gain=1.2, interval=0.4, last_gain=0.6)

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        identities.check_enough(faces)
        if self.options.scheme == 1 and all(each.camera for each in faces):
            raise InvalidInputError(
                "scheme 1 trains against other people's stills: calibrate on some, with no camera"
            )
        pictures = [each.face for each in faces]
        descriptors = describe(pictures, self.channels, self.options.reframe)
        vectors = descriptors["lpq"].reshape(len(faces), -1)
        people = identities.cluster_by_person([each.group for each in faces], vectors)
        cameras = np.array([each.camera for each in faces])
        cohort = DescribedFaces(pictures, descriptors, cameras, people)
        scores = []
        for of_one_model in self._held_out_scores(cohort):
            scores.append(of_one_model)
            progress(0.2 + 0.7 * len(scores) / (2 * ENROLLED_PER_FOLD))
        tail = Tail.fit(np.concatenate(scores), int(people.max()) + 1)
        calibration = self._learn(cohort) | tail.to_arrays()
        progress(1)
        return calibration

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        return self._normalized(describe(faces, channels, self.options.reframe))

    def views(self, faces: Sequence[Face]) -> list[Face]:
        stills = super().views(faces)
        return stills + degraded_copies(stills, COPIES)

    def fit(self, features: Arrays) -> Floats:
        from stillwatch.recognizers.esvm.training import fit_pool, lookalike_negatives

        stills, copies = np.split(joined(features), [-COPIES])
        site = self.calibration
        negatives = np.ascontiguousarray(site["fit/negatives"])
        others = ~lookalike_negatives(stills, negatives, site["fit/people"], site["fit/photos"])
        pools, subspaces, selection = [], site["subspaces"], self.options.selection
        for training, held_out in zip(site["fit/training"], site["fit/held_out"], strict=True):
            # If leaving out the person empties the training or held-out set, use the other one.
            left = [role & others for role in (training, held_out) if (role & others).any()]
            roles = (left[0], left[-1]) if left else (others, others)
            pools.append(fit_pool(stills, copies, negatives, roles, subspaces, selection))
        return np.ravel(pools)

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        cameras = self.calibration["cameras"].tolist()
        pools = np.split(models, len(cameras), axis=1)
        pool = pools[cameras.index(camera) if camera in cameras else 0]
        return fused_scores(pool, joined(probes), self.calibration["subspaces"])

    def _normalized(self, descriptors: dict[str, Floats]) -> Arrays:
        return {name: normalize(rows, self.calibration, name) for name, rows in descriptors.items()}

    def _with_calibration(self, calibration: Arrays) -> Self:
        return type(self)(self.options.model_dump(), self.models, calibration)

    def _learn(self, cohort: DescribedFaces) -> Arrays:
        """Learn everything in a calibration except its tail."""
        options = self.options
        site: Arrays = {
            f"{name}/center": rows.mean(axis=0) for name, rows in cohort.descriptors.items()
        }
        if options.whiten:
            some = cohort.only(_evenly_spaced(len(cohort.faces), MAX_DEGRADED))
            copies = degraded_copies(some.faces, len(some.faces))
            for name, rows in describe(copies, self.channels, options.reframe).items():
                site[f"{name}/whitening"] = learn_whitening(
                    cohort.descriptors[name], cohort.people, rows - some.descriptors[name]
                )
        negatives = joined(self._with_calibration(site)._normalized(cohort.descriptors))
        return site | {
            "subspaces": draw_subspaces(options.seed),
            "fit/negatives": np.ascontiguousarray(negatives.T),
            "fit/people": cohort.people,
            "fit/photos": cohort.cameras == "",
            **assign_pools(options.scheme, cohort.cameras, cohort.people, 1 + options.selection),
        }

    def _held_out_scores(self, cohort: DescribedFaces) -> Iterator[Floats]:
        """Impostor scores, by two-fold cross-validation over the people.

        Each fold calibrates on one half, enrolls some of the other half, and scores that half.
        """
        halves = assign_folds(cohort.people, 2)
        for half in range(2):
            fold = self._with_calibration(self._learn(cohort.only(np.flatnonzero(halves != half))))
            rows = np.flatnonzero(halves == half)
            unseen = cohort.only(rows[_evenly_spaced(len(rows), MAX_PROBES_PER_FOLD)])
            probes = fold._normalized(unseen.descriptors)
            qualities = [quality(face) for face in unseen.faces]
            best = sorted(best_faces(qualities, unseen.people), key=lambda at: (-qualities[at], at))
            for row in best[:ENROLLED_PER_FOLD]:
                model = fold.fit(fold.encode(fold.views([unseen.faces[row]]), self.channels))
                scores = np.empty(len(unseen.faces), np.float32)
                for camera in np.unique(unseen.cameras):
                    seen = unseen.cameras == camera
                    own = {name: values[seen] for name, values in probes.items()}
                    scores[seen] = fold.score(model[None], own, str(camera))[:, 0]
                yield scores[unseen.people != unseen.people[row]]


def _evenly_spaced(count: int, limit: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, limit)).astype(np.intp)
