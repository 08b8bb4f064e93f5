"""FNIR and FPIR when the listed people and the impostors all come from one demographic group.

Each person is enrolled from their first photo that enrollment accepts, and is searched for in their
others. Every photo is also an impostor probe: it is searched against the list less its own person.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from stillwatch.arrays import Arrays, Floats, stacked, unit
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, fit_person
from stillwatch.recognizers.decision import Conditions, Ranking
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.models import Models
from stillwatch.vision.portrait import enrollment_problem
from tools.refit.embeddings import LFW, groups_of
from tools.subjects import subjects_of

PHOTO = Conditions(photo=True, final=True)
SAME_PERSON_COSINE = 0.6
"""A few people are in both BFW and LFW. A still this like the mean of one's photos is theirs."""

Counts = Counter[str]
"""How many photos were `own`, `missed`, `strangers` and `flagged`."""


@dataclass(frozen=True, eq=False)
class Photo:
    face: Face
    features: Arrays
    evidence: Arrays
    probes: Arrays


@dataclass(frozen=True, eq=False)
class Person:
    still: Photo | None
    model: Floats
    others: Sequence[Photo]


class Groups:
    """The people whom nothing was fitted on. Each group is read when it is first asked for."""

    def __init__(self, data: Path, models: Models, *, fitting: bool = False) -> None:
        self.deep = Deep({}, models)
        self._detector = load_detector("yunet", models)
        self._paths = groups_of(data, fitting=fitting)
        self.bfw = [group for group in self._paths if group.endswith("males")]
        self.people = cache(self._people)
        self.distractors = cache(self._distractors)

    def screen(
        self, people: Sequence[Person], listed: int, splits: int, distractors: Sequence[Person] = ()
    ) -> Counts:
        rng, counts = np.random.default_rng(0), Counts()
        enrolled = [at for at, person in enumerate(people) if person.still]
        photos = [
            (at, each) for at, p in enumerate(people) for each in (p.still, *p.others) if each
        ]
        probes = stacked([photo.probes for _, photo in photos])
        for _ in range(splits):
            chosen = rng.permutation(enrolled)[:listed].tolist()
            members = [*((at, people[at]) for at in chosen), *enumerate(distractors, len(people))]
            gallery = Gallery.of(self.deep, {str(at): person.model for at, person in members})
            rankings, size = gallery.search(probes)
            for (at, photo), ranking in zip(photos, rankings, strict=True):
                if at in chosen and photo is not people[at].still:
                    found = str(at) in self.named(photo, ranking, size)
                    counts.update(own=1, missed=not found)
                others = [each for each in ranking if each.person_id != str(at)]
                flagged = self.named(photo, others, size - (at in chosen))
                counts.update(strangers=1, flagged=bool(flagged))
        return counts

    def named(self, photo: Photo, ranking: Ranking, listed: int) -> list[str]:
        decision = self.deep.decide(photo.evidence, [ranking], replace(PHOTO, listed=listed))
        return [match.person_id for match in decision.matches]

    def _people(self, group: str) -> list[Person]:
        return [self._person(paths) for paths in self._paths[group]]

    def _person(self, paths: list[Path]) -> Person:
        photos = []
        for face in subjects_of(self._detector, paths):
            features = encode(self.deep, [face])
            photos.append(Photo(face, features, *self.deep.observe({}, [face], features, PHOTO)))
        still = next((each for each in photos if not enrollment_problem(each.face)), None)
        model = fit_person(self.deep, [still.face]) if still else np.zeros(0, np.float32)
        return Person(still, model, [each for each in photos if each is not still])

    def _distractors(self) -> list[Person]:
        """A thousand people of LFW, none of whom is in BFW."""
        everyone = [person for group in self.bfw for person in self.people(group)]
        means = unit(np.array([_directions(each.others).mean(axis=0) for each in everyone]))
        distractors: list[Person] = []
        for paths in self._paths[LFW]:
            person = self._person(paths[:1])
            if person.still and (_directions([person.still]) @ means.T).max() < SAME_PERSON_COSINE:
                distractors.append(person)
            if len(distractors) == 1000:
                break
        return distractors


def _directions(photos: Iterable[Photo]) -> Floats:
    return unit(np.concatenate([photo.features["sface"] for photo in photos]))


def missed(counts: Counts) -> float:
    return counts["missed"] / counts["own"]


def flagged(counts: Counts) -> float:
    return counts["flagged"] / counts["strangers"]


def by_group(groups: Groups, listed: int, *, with_lfw: bool, splits: int = 10) -> dict[str, Counts]:
    """Each of BFW's groups, and then `all`. A short list takes more splits to include everyone."""
    distractors = groups.distractors() if with_lfw else ()
    counts = {
        group: groups.screen(
            groups.people(group), listed, splits * max(15 // listed, 1), distractors
        )
        for group in groups.bfw
    }
    return counts | {"all": sum(counts.values(), Counts())}
