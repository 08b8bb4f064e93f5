"""The recognizer: calibrating, enrolling and scoring."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from stillwatch.algorithms.identities import People, check_enough, folds, likely_people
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
TRIAL_ENROLLMENTS = 12
MAX_TRIAL_PROBES = 1000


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
class Passers:
    """Calibration faces, described."""

    faces: Sequence[Face]
    descriptors: dict[str, Floats]
    cameras: NDArray[np.str_]
    people: People

    def only(self, rows: NDArray[np.intp]) -> Passers:
        descriptors = {name: values[rows] for name, values in self.descriptors.items()}
        faces = [self.faces[row] for row in rows]
        return Passers(faces, descriptors, self.cameras[rows], self.people[rows])


class Esvm(AveragingRecognizer[EsvmOptions]):
    name = "esvm"
    options_class = EsvmOptions
    channels = tuple(DESCRIPTORS)
    # A face is cheap to encode and weak evidence alone, so a track is looked at often.
    sampling = Sampling(gain=1.2, interval=0.4, last_gain=0.6)

    @property
    def prior_spread(self) -> float:
        return 0.033

    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        check_enough(faces)
        if self.options.scheme == 1 and all(each.camera for each in faces):
            raise InvalidInputError(
                "scheme 1 trains against other people's stills: calibrate on some, with no camera"
            )
        pictures = [each.face for each in faces]
        descriptors = describe(pictures, self.channels, self.options.reframe)
        people = likely_people(
            [each.group for each in faces], descriptors["lpq"].reshape(len(faces), -1)
        )
        passers = Passers(pictures, descriptors, np.array([each.camera for each in faces]), people)
        scores = []
        for trial in self._trials(passers):
            scores.append(trial)
            progress(0.2 + 0.7 * len(scores) / (2 * TRIAL_ENROLLMENTS))
        tail = Tail.fit(np.concatenate(scores), int(people.max()) + 1)
        calibration = self._learn(passers) | tail.to_arrays()
        progress(1)
        return calibration

    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        return self._normalized(describe(faces, channels, self.options.reframe))

    def views(self, faces: Sequence[Face]) -> list[Face]:
        stills = super().views(faces)
        return stills + degraded_copies(stills, COPIES)

    def fit(self, features: Arrays) -> Floats:
        from stillwatch.recognizers.esvm.training import fit_pool, resembling

        stills, copies = np.split(joined(features), [-COPIES])
        site = self.calibration
        negatives = np.ascontiguousarray(site["fit/negatives"])
        others = ~resembling(stills, negatives, site["fit/people"], site["fit/photos"])
        pools = []
        for training, held_out in zip(site["fit/training"], site["fit/held_out"], strict=True):
            # Where the person was all that one role had, the other stands in.
            left = [role & others for role in (training, held_out) if (role & others).any()]
            roles = (left[0], left[-1]) if left else (others, others)
            pools.append(
                fit_pool(
                    stills, copies, negatives, roles, site["subspaces"], self.options.selection
                )
            )
        return np.ravel(pools)

    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        cameras = self.calibration["cameras"].tolist()
        pools = np.split(models, len(cameras), axis=1)
        pool = pools[cameras.index(camera) if camera in cameras else 0]
        return fused_scores(pool, joined(probes), self.calibration["subspaces"])

    def _normalized(self, descriptors: dict[str, Floats]) -> Arrays:
        return {name: normalize(rows, self.calibration, name) for name, rows in descriptors.items()}

    def _with(self, calibration: Arrays) -> Self:
        return type(self)(self.options.model_dump(), self.models, calibration)

    def _learn(self, passers: Passers) -> Arrays:
        """All of a calibration but its tail."""
        options = self.options
        site: Arrays = {
            f"{name}/center": rows.mean(axis=0) for name, rows in passers.descriptors.items()
        }
        if options.whiten:
            some = passers.only(_spread(len(passers.faces), MAX_DEGRADED))
            copies = degraded_copies(some.faces, len(some.faces))
            for name, rows in describe(copies, self.channels, options.reframe).items():
                site[f"{name}/whitening"] = learn_whitening(
                    passers.descriptors[name], passers.people, rows - some.descriptors[name]
                )
        negatives = joined(self._with(site)._normalized(passers.descriptors))
        return site | {
            "subspaces": draw_subspaces(options.seed),
            "fit/negatives": np.ascontiguousarray(negatives.T),
            "fit/people": passers.people,
            "fit/photos": passers.cameras == "",
            **assign_pools(options.scheme, passers.cameras, passers.people, 1 + options.selection),
        }

    def _trials(self, passers: Passers) -> Iterator[Floats]:
        """Strangers' scores: calibrate on half the people, enroll some of the rest, score the rest.

        Each half takes its turn. Nothing that a score depends on has seen either of its people.
        """
        halves = folds(passers.people, 2)
        for half in range(2):
            trial = self._with(self._learn(passers.only(np.flatnonzero(halves != half))))
            rows = np.flatnonzero(halves == half)
            unseen = passers.only(rows[_spread(len(rows), MAX_TRIAL_PROBES)])
            probes = trial._normalized(unseen.descriptors)
            for row in _best_faces(unseen)[:TRIAL_ENROLLMENTS]:
                model = trial.fit(trial.encode(trial.views([unseen.faces[row]]), self.channels))
                scores = np.empty(len(unseen.faces), np.float32)
                for camera in np.unique(unseen.cameras):
                    seen = unseen.cameras == camera
                    own = {name: values[seen] for name, values in probes.items()}
                    scores[seen] = trial.score(model[None], own, str(camera))[:, 0]
                yield scores[unseen.people != unseen.people[row]]


def _spread(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def _best_faces(passers: Passers) -> NDArray[np.intp]:
    """Each person's face that is most like a still, best first."""
    order = np.argsort([-quality(face) for face in passers.faces], kind="stable")
    return order[np.sort(np.unique(passers.people[order], return_index=True)[1])]
