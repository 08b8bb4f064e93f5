"""Who is listed and who is an impostor, in each split of a screening test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.study import Study

USUAL_LIST_SIZES = (10, 100, 1000)
IMPOSTORS_PER_SPLIT = 1000
"""With short lists, each person is an impostor to several, up to about this many trials in all."""


class Round(NamedTuple):
    """One list, and who passes the camera while it is in force."""

    stills: list[Shot]
    listed: list[str]
    impostors: list[str]


@dataclass(frozen=True)
class Roles:
    """The roles that a data set's people can have."""

    stills: dict[str, Shot]
    """The stills of people who also have probes, and so can be listed or be impostors."""
    distractors: list[Shot]
    """Stills of people who only lengthen the list."""
    never_listed: list[str]
    probes: list[Shot]
    list_sizes: list[int]

    @classmethod
    def of(cls, study: Study, people: Sequence[str], rng: np.random.Generator) -> Self:
        """People whose still shows no face cannot be enrolled, so they are strangers."""
        dataset = study.dataset
        probes = {person: dataset.probes(person) for person in people}
        given = [still for person in people if (still := dataset.still(person))]
        usable = study.faces.with_faces(given)
        stills = {still.person: still for still in usable if probes[still.person]}
        if not stills:
            raise InvalidInputError(
                f"nobody in {dataset.name} has both a still that shows a face and another picture "
                "to be recognized in; give the photos to enroll with --stills"
            )
        singles = [still for still in usable if not probes[still.person]]
        singles = [singles[index] for index in rng.permutation(len(singles))]
        half = max(len(stills) // 2, 1)
        needed = max(max(study.list_sizes or USUAL_LIST_SIZES) - half, 0)
        distractors = _first_with_faces(study, [*dataset.distractors, *singles], needed)
        if not dataset.marks_stills:
            # A person's only photo shows a stranger as well as any other.
            unused = set(singles).difference(distractors)
            probes |= {still.person: [still] for still in singles if still in unused}
        never_listed = [person for person in people if probes[person] and person not in stills]
        most = len(stills) + len(distractors) - (not never_listed)
        if most < 1 or (len(stills) < 2 and not never_listed):
            raise InvalidInputError("screening takes at least one person to list and one stranger")
        longest = min((len(stills) + len(never_listed)) // 2, len(stills)) + len(distractors)
        sizes = study.list_sizes or [min(size, longest) for size in USUAL_LIST_SIZES]
        if max(sizes) > most:
            raise InvalidInputError(
                f"{dataset.name} allows a list of at most {most} people, not {max(sizes)}; "
                "lengthen it with --distractors, a folder of other people's photos"
            )
        shots = [shot for person in people for shot in probes[person]]
        return cls(stills, distractors, never_listed, shots, sorted(set(sizes)))

    def rounds(self, size: int, rng: np.random.Generator) -> Iterator[Round]:
        """Yield one split's lists, so that everyone who can be is both listed and an impostor."""
        people: list[str] = rng.permutation(list(self.stills)).tolist()
        never_listed: list[str] = rng.permutation(self.never_listed).tolist()
        at_once = min(size, max(len(people) // 2, size - len(self.distractors), 1))
        lists = math.ceil(len(people) / at_once)
        others = max(at_once, IMPOSTORS_PER_SPLIT // lists)
        for index in range(lists):
            turned = people[index * at_once :] + people[: index * at_once]
            listed, impostors = turned[:at_once], turned[at_once : at_once + others]
            distractors = [self.distractors[at] for at in rng.permutation(len(self.distractors))]
            stills = [self.stills[person] for person in listed] + distractors[: size - at_once]
            # The last list is topped up with people who have had their turn.
            untried = listed[: len(people) - index * at_once]
            yield Round(stills, untried, impostors + never_listed[index::lists])


def _first_with_faces(study: Study, stills: Sequence[Shot], count: int) -> list[Shot]:
    """The first `count` stills that show a face. It searches no more photos than it has to."""
    kept: list[Shot] = []
    while stills and (missing := count - len(kept)):
        kept += study.faces.with_faces(stills[:missing])
        stills = stills[missing:]
    return kept
