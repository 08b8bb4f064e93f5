"""Labeled pictures of people, however they were laid out on disk."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stillwatch.vision.face import Box
from stillwatch.vision.media.video import SEARCHES_PER_SECOND


@dataclass(frozen=True, eq=False)
class Shot:
    """One person in one photo, or in one frame of a video."""

    person: str
    path: Path
    still: bool = False
    """Meant for enrollment."""
    recording: str = ""
    """A person's shots from one recording and camera form a track. A lone photo has none."""
    camera: str = ""
    group: str = ""
    """Whatever the figures should be broken down by."""
    condition: str = ""
    """Such as neutral, occlusion or illumination."""
    cropped: bool = False
    """Known to be cut tightly around the head."""
    frame: int | None = None
    """From 0, where `path` is a video."""
    box: Box | None = None
    """Which of the picture's faces is meant."""
    scale: float = 1
    """The picture is shrunk by this before it is searched, as if taken from farther away."""


def grouped[Key: Hashable](
    shots: Iterable[Shot], key: Callable[[Shot], Key]
) -> dict[Key, list[Shot]]:
    groups = defaultdict(list)
    for shot in shots:
        groups[key(shot)].append(shot)
    return dict(groups)


def evenly_spaced(shots: Sequence[Shot], limit: int) -> list[Shot]:
    count = min(len(shots), limit)
    return [shots[index * len(shots) // count] for index in range(count)]


@dataclass(frozen=True)
class Dataset:
    """Each person's shots are in the order in which they were taken."""

    name: str
    shots: Sequence[Shot]
    passers_by: Sequence[Shot] = ()
    """Other people, set aside for calibration."""
    distractors: Sequence[Shot] = ()
    """Other people, one still each, who only lengthen the list."""
    frame_rate: float = SEARCHES_PER_SECOND
    """The frames a second of recordings that are stored as photos."""

    @cached_property
    def by_person(self) -> dict[str, list[Shot]]:
        return grouped(self.shots, lambda shot: shot.person)

    @property
    def people(self) -> list[str]:
        return list(self.by_person)

    @cached_property
    def marks_stills(self) -> bool:
        return any(shot.still for shot in self.shots)

    def still(self, person: str) -> Shot | None:
        """The shot to enroll: their first still or, in a set that marks none, their first shot."""
        shots = self.by_person[person]
        return next((each for each in shots if each.still), None) if self.marks_stills else shots[0]

    def probes(self, person: str) -> list[Shot]:
        """The shots to recognize: all but the stills."""
        shots = self.by_person[person]
        return [shot for shot in shots if not shot.still] if self.marks_stills else shots[1:]

    def recordings(self, person: str) -> list[list[Shot]]:
        """Their shots but for marked stills, by recording and camera. Lone photos count as one."""
        shots = (shot for shot in self.by_person[person] if not shot.still)
        return list(grouped(shots, lambda shot: (shot.recording, shot.camera)).values())


def tracks_of(shots: Iterable[Shot]) -> list[list[Shot]]:
    """Each passage of a person before a camera. A lone photo is a track of one shot."""

    def passage(shot: Shot) -> Hashable:
        return (shot.person, shot.recording, shot.camera, shot.scale) if shot.recording else shot

    return list(grouped(shots, passage).values())
