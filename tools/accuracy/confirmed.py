"""What a confirmed alert does to a person's later alerts, on BFW with 25 of one group listed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stillwatch.arrays import stacked
from stillwatch.matching.admission import MAX_CONFIRMED_FACE_FMR, is_admitted
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import fit_person
from tools.accuracy.groups import Counts, Groups, Person, Photo

LISTED = 25


def after_own_face(groups: Groups, splits: int = 10) -> tuple[Counts, Counts]:
    """Before and after each person's first alert is confirmed. That photo is left out of both."""
    before, after = Counts(), Counts()
    for group_name in groups.bfw:
        plain, updated = [], []
        for person in groups.people(group_name):
            photo = next((each for each in person.others if _admits(groups, person, each)), None)
            plain.append(replace(person, others=[e for e in person.others if e is not photo]))
            updated.append(_with_confirmed(groups, plain[-1], photo) if photo else plain[-1])
        before += groups.screen(plain, LISTED, splits)
        after += groups.screen(updated, LISTED, splits)
    return before, after


def after_look_alike(groups: Groups) -> tuple[int, int]:
    """People's own alerts, before and after someone else's face is confirmed as theirs.

    The face is their best impostor in their group. People count only if it is admitted.
    """
    before = after = 0
    for group_name in groups.bfw:
        group = [person for person in groups.people(group_name) if person.still]
        for person in group:
            others = [other for other in group if other is not person]
            photos = [(other, photo) for other in others for photo in other.others]
            probes = stacked([photo.probes for _, photo in photos])
            scores = groups.deep.score(groups.deep.prepare(person.model[None]), probes, "")
            look_alike, photo = photos[np.argmax(scores)]
            if not _admits(groups, person, photo):
                continue
            listed = [other for other in others if other is not look_alike][: LISTED - 1]
            before += _alerts(groups, person, listed)
            after += _alerts(groups, _with_confirmed(groups, person, photo), listed)
    return before, after


def _admits(groups: Groups, person: Person, photo: Photo) -> bool:
    return bool(person.still) and is_admitted(
        groups.deep, person.model, photo.face, photo.features, MAX_CONFIRMED_FACE_FMR
    )


def _with_confirmed(groups: Groups, person: Person, photo: Photo) -> Person:
    assert person.still
    faces = [person.still.face, replace(photo.face, confirmed=True)]
    return replace(person, model=fit_person(groups.deep, faces))


def _alerts(groups: Groups, person: Person, others: Sequence[Person]) -> int:
    models = {str(at): each.model for at, each in enumerate((person, *others))}
    gallery = Gallery.of(groups.deep, models)
    rankings, listed = gallery.search(stacked([photo.probes for photo in person.others]))
    pairs = zip(person.others, rankings, strict=True)
    return sum("0" in groups.named(photo, ranking, listed) for photo, ranking in pairs)
