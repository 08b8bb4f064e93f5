"""What a recognizer is: descriptor channels, a per-person model and a rule for a track.

Its methods run in different services, so they share nothing but their arguments, the options and
the calibration. Several threads may call them at once.

    enrolling   views (fusion) -> encode (encoder) -> fit (classifier) -> prepare (every shard)
    searching   encode (encoder) -> observe (fusion) -> score (every shard) -> decide (fusion)
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from stillwatch.arrays import Arrays, Floats
from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.limits import MAX_CALIBRATION_FACES
from stillwatch.recognizers.decision import Conditions, MatchDecision, Ranking
from stillwatch.vision.face import Face
from stillwatch.vision.models import Models
from stillwatch.vision.tracks.sampling import Sampling

FIT_SCOPE = "fit"
RANKING_LENGTH = 8


class Options(BaseModel):
    """A recognizer's settings, which are frozen into a generation."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class CalibrationFace:
    """An unlabeled face of a passer-by."""

    face: Face
    group: str
    """Faces of one track or one folder share a group. One person may be in several groups."""
    camera: str = ""


class Recognizer[OptionsT: Options](ABC):
    """One method, with its options and its frozen calibration."""

    name: ClassVar[str]
    options_class: type[OptionsT]
    sampling: ClassVar[Sampling] = Sampling()

    def __init__(
        self, options: Mapping[str, Any], models: Models, calibration: Arrays | None = None
    ) -> None:
        """Construction is cheap: model files and slow libraries load when they are first used.

        A service holds only the calibration that it needs. An array named `<channel>/...` reaches
        only `encode` for that channel, and one named `fit/...` only `fit`. Names with no slash
        reach every method, so keep those small, and return at least one from `calibrate`.
        """
        try:
            self.options = self.options_class.model_validate(options)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise InvalidInputError(f"bad option for {self.name}: {'; '.join(faults)}") from None
        self.models = models
        self.calibration = {} if calibration is None else calibration

    @property
    @abstractmethod
    def channels(self) -> tuple[str, ...]:
        """The descriptors, which different encoders may compute."""

    @property
    def needs_calibration(self) -> bool:
        return True

    @property
    def lowest_measured_rate(self) -> float:
        """Below this FPIR, the threshold is extrapolated beyond what was measured.

        The default is about as far as a tail reaches when it is fitted to a site's few people.
        """
        return 0.015

    @property
    def max_calibration_faces(self) -> int:
        """The most calibration faces that it learns from, and so the most that a site keeps."""
        return MAX_CALIBRATION_FACES

    def check_calibrated(self) -> None:
        if self.needs_calibration and not self.calibration:
            raise NotReadyError(
                f"the {self.name} recognizer has to learn from passers-by first: "
                "run `stillwatch calibrate VIDEO_OR_FOLDER...`"
            )

    @abstractmethod
    def calibrate(
        self, faces: Sequence[CalibrationFace], progress: Callable[[float], None]
    ) -> Arrays:
        """Learn bases, negatives and thresholds for the site. `progress` takes a share from 0 to 1.

        Raises InvalidInputError, saying how many it needs, when the faces are too few.
        """

    @abstractmethod
    def encode(self, faces: Sequence[Face], channels: Sequence[str]) -> Arrays:
        """The features for each channel asked: a row for each face."""

    def views(self, faces: Sequence[Face]) -> list[Face]:
        """The faces to encode when enrolling a person: their own, and any altered copies."""
        return [face for face in faces if not (face.averaged or face.confirmed)]

    @abstractmethod
    def fit(self, features: Arrays) -> Floats:
        """One person's model, from their encoded views: a vector as long as everyone else's."""

    def prepare(self, models: Floats) -> Floats:
        """Extend stored (people, length) models with whatever can be precomputed for scoring.

        The result is never stored, so it can change from one release to the next.
        """
        return models

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        """Take in one or more new faces of a track; return its evidence, and the probes to score.

        Evidence starts empty and stays bounded. Each array of the probes has a row per probe, and
        the same other dimensions for every track, so that tracks can be scored together.
        """
        return evidence, features

    @abstractmethod
    def score(self, models: Floats, probes: Arrays, camera: str) -> Floats:
        """(probes, people) scores for prepared models. Higher is more alike."""

    @abstractmethod
    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> MatchDecision:
        """Decide from the track's evidence, and each probe's ranking merged over all shards.

        A ranking is empty when nobody is listed. There are no rankings when a track ends with no
        new face; that call is made only if the recognizer's `sampling` has `waits_for_end`.
        """

    @abstractmethod
    def fmr(self, score: float, evidence: Arrays, camera: str) -> float:
        """The FMR of this score, for a probe as clear as the latest one in the evidence."""

    def is_indistinct(self, model: Floats) -> bool:
        """Whether faces like this person's are too alike to tell apart, as infants' are."""
        return False

    def expected_miss_rate(self, conditions: Conditions) -> float | None:
        """The share of listed people missed (FNIR) in a clear photo, or None if it is not known."""
        return None

    def forget(self, evidence: Arrays, person_id: str) -> Arrays:
        """Remove from the evidence whatever could make this person win without a new ranking."""
        return evidence
