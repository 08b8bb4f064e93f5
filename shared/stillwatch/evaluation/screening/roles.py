"""Who is listed and who is a stranger, in each split of a screening test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.study import Study

USUAL_LIST_SIZES = (10, 100, 1000)
STRANGERS_PER_SPLIT = 1000
"""With short lists, people are strangers to several of them, up to about this many in all."""


class Round(NamedTuple):
    """One list, and who passes the camera while it is in force."""

    stills: list[Shot]
    listed: list[str]
    strangers: list[str]


@dataclass(frozen=True)
class Roles:
    """The parts that a data set's people can play."""

    stills: dict[str, Shot]
    """Of those who also have probes, and so can be listed or be strangers."""
    fillers: list[Shot]
    """Stills of people who only lengthen the list."""
    outsiders: list[str]
    """People who are never listed."""
    probes: list[Shot]
    list_sizes: list[int]

    @classmethod
    def of(cls, study: Study, people: Sequence[str], rng: np.random.Generator) -> Self:
        """People whose still shows no face cannot be enrolled, so they are strangers."""
        dataset = study.dataset
        probes = {person: dataset.probes(person) for person in people}
        given = [still for person in people if (still := dataset.still(person))]
        usable = study.faces.found(given)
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
        fillers = _first_with_faces(study, [*dataset.distractors, *singles], needed)
        if not dataset.marks_stills:
            # A person's only photo shows a stranger as well as any other.
            unused = set(singles).difference(fillers)
            probes |= {still.person: [still] for still in singles if still in unused}
        outsiders = [person for person in people if probes[person] and person not in stills]
        most = len(stills) + len(fillers) - (not outsiders)
        if most < 1 or (len(stills) < 2 and not outsiders):
            raise InvalidInputError("screening takes at least one person to list and one stranger")
        longest = min((len(stills) + len(outsiders)) // 2, len(stills)) + len(fillers)
        sizes = study.list_sizes or [min(size, longest) for size in USUAL_LIST_SIZES]
        if max(sizes) > most:
            raise InvalidInputError(
                f"{dataset.name} allows a list of at most {most} people, not {max(sizes)}; "
                "lengthen it with --distractors, a folder of other people's photos"
            )
        shots = [shot for person in people for shot in probes[person]]
        return cls(stills, fillers, outsiders, shots, sorted(set(sizes)))

    def rounds(self, size: int, rng: np.random.Generator) -> Iterator[Round]:
        """One split: lists of `size` such that everyone who can be is listed, and is a stranger."""
        people: list[str] = rng.permutation(list(self.stills)).tolist()
        outsiders: list[str] = rng.permutation(self.outsiders).tolist()
        at_once = min(size, max(len(people) // 2, size - len(self.fillers), 1))
        lists = math.ceil(len(people) / at_once)
        others = max(at_once, STRANGERS_PER_SPLIT // lists)
        for index in range(lists):
            turned = people[index * at_once :] + people[: index * at_once]
            listed, strangers = turned[:at_once], turned[at_once : at_once + others]
            fillers = [self.fillers[at] for at in rng.permutation(len(self.fillers))]
            stills = [self.stills[person] for person in listed] + fillers[: size - at_once]
            # The last list is topped up with people who have had their turn.
            untried = listed[: len(people) - index * at_once]
            yield Round(stills, untried, strangers + outsiders[index::lists])


def _first_with_faces(study: Study, stills: Sequence[Shot], count: int) -> list[Shot]:
    """Searches no more of the photos than it has to."""
    kept: list[Shot] = []
    while stills and (missing := count - len(kept)):
        kept += study.faces.found(stills[:missing])
        stills = stills[missing:]
    return kept
