"""How often a second photo is taken: `python -m tools.accuracy.second_photo DATA_FOLDER [--fit]`.

Each person of bfw is enrolled from one photo, and is then offered each of their own others and
photos of every other person in their group. It reports on people whom nothing was fitted on.
With --fit, it chooses MAX_FURTHER_FACE_FMR on the others.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stillwatch.arrays import Arrays, Floats
from stillwatch.matching.admission import MAX_FURTHER_FACE_FMR, is_admitted
from stillwatch.matching.local import encode, fit_person
from stillwatch.messages.wire import pack_face, unpack_face
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import Recognizer
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.models import Models
from stillwatch.vision.portrait import enrollment_problem
from stillwatch.vision.stills import find_faces
from tools import splits

PHOTOS_PER_IMPOSTOR = 3
RATES = (0.03, 0.02, 0.01, 0.005, 0.003, 0.002, 0.001)
MAX_FITTED_FMR = 0.02
"""The limit in any group. The aim is 3% on other people, so this leaves room for chance."""

Photo = list[tuple[Face, Arrays]]
"""The faces that could be enrolled from it, with their features."""


class Counts(NamedTuple):
    own: int
    own_taken: int
    impostors: int
    impostors_taken: int


class Group:
    """People who are each enrolled from their first photo of one usable face."""

    def __init__(
        self, recognizer: Recognizer[Any], detector: Detector, people: splits.People
    ) -> None:
        self._recognizer = recognizer
        self._people: list[tuple[Floats, list[Photo]]] = []
        self.unusable = 0
        """Photos that enrollment refuses anyway, for anyone."""
        for paths in people:
            photos = [photo for path in paths if (photo := self._read(detector, path))]
            self.unusable += len(paths) - len(photos)
            first = photos.pop(next(at for at, photo in enumerate(photos) if len(photo) == 1))
            self._people.append((fit_person(recognizer, [first[0][0]]), photos))

    def count(self, fmr: float = MAX_FURTHER_FACE_FMR) -> Counts:
        own, impostors = [], []
        for at, (model, photos) in enumerate(self._people):
            own += [self._is_taken(model, photo, fmr) for photo in photos]
            # Each person meets other photos of a stranger, so that all of them are used.
            impostors += [
                self._is_taken(model, theirs[(at + step) % len(theirs)], fmr)
                for _, theirs in self._people
                if theirs and theirs is not photos
                for step in range(min(PHOTOS_PER_IMPOSTOR, len(theirs)))
            ]
        return Counts(len(own), sum(own), len(impostors), sum(impostors))

    def _is_taken(self, model: Floats, photo: Photo, fmr: float) -> bool:
        return any(is_admitted(self._recognizer, model, *each, fmr / len(photo)) for each in photo)

    def _read(self, detector: Detector, path: Path) -> Photo:
        found = find_faces(detector, decode_photo(path.read_bytes()))
        faces = [unpack_face(pack_face(face)) for face in found if not enrollment_problem(face)]
        return [(face, encode(self._recognizer, [face])) for face in faces]


def bfw_groups(data: Path, models: Models, *, fitting: bool) -> dict[str, Group]:
    deep, detector = recognizer_class("deep")({}, models), load_detector("yunet", models)
    people = splits.bfw(data, fitting=fitting)
    return {name: Group(deep, detector, own) for name, own in people.items()}


def total(counts: Sequence[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def report(groups: dict[str, Group]) -> None:
    counts = {name: group.count() for name, group in groups.items()}
    print("| group | own photos taken | strangers' photos refused |\n|---|---|---|")
    for name, each in (counts | {"all": total([*counts.values()])}).items():
        taken, refused = each.own_taken / each.own, 1 - each.impostors_taken / each.impostors
        print(f"| {name} | {taken:.1%} of {each.own:,} | {refused:.1%} of {each.impostors:,} |")
    print(f"\n{sum(each.unusable for each in groups.values())} photos could not be enrolled at all")


def fit(groups: dict[str, Group]) -> None:
    """Find the highest rate that keeps strangers out of every group."""
    for fmr in RATES:
        counts = [group.count(fmr) for group in groups.values()]
        worst, whole = max(each.impostors_taken / each.impostors for each in counts), total(counts)
        print(
            f"{fmr}: takes {whole.own_taken / whole.own:.1%} of own, and of strangers {worst:.1%}"
        )
        if worst <= MAX_FITTED_FMR:
            print(f"MAX_FURTHER_FACE_FMR = {fmr}")
            return


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--fit"]):
        sys.exit(__doc__)
    fitting = bool(sys.argv[2:])
    measured = bfw_groups(Path(sys.argv[1]), Settings().model_files, fitting=fitting)
    (fit if fitting else report)(measured)
