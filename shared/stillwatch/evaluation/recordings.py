"""People's walks toward a camera, as the protocol of Dargham et al. takes them."""

from collections.abc import Sequence

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Shot, evenly_spaced
from stillwatch.evaluation.study import Study
from stillwatch.recognizers.eigenfaces.vote import MAX_VOTES

RECORDINGS = 3
MIN_FRAMES = 18
"""Half the frames train, and case 3 draws three faces from each of three distance classes."""

MIN_PEOPLE = 4

PAPERS_RECORDINGS = ("P2L_S1_C1", "P2L_S2_C2", "P2L_S3_C3")
"""In ChokePoint, the most frontal camera of each session that the paper uses."""

Walks = list[list[Shot]]
"""One person's recordings."""


def load_walks(study: Study) -> list[Walks]:
    """Three walks of each person if most have as many, or else one. Long walks are thinned."""
    everyone = [_chosen(study.dataset.recordings(person)) for person in study.dataset.people]
    found = set(
        study.faces.with_faces(shot for walks in everyone for walk in walks for shot in walk)
    )
    people = []
    for walks in everyone:
        shown = ([shot for shot in walk if shot in found] for walk in walks)
        if usable := [walk for walk in shown if len(walk) >= MIN_FRAMES]:
            people.append(usable)
    if len(people) < MIN_PEOPLE:
        raise InvalidInputError(
            f"the eigenfaces protocol needs {MIN_PEOPLE} people with {MIN_FRAMES} frames of "
            f"one recording each; {study.dataset.name} has {len(people)}"
        )
    complete = [walks for walks in people if len(walks) == RECORDINGS]
    if len(complete) >= max(len(people) / 2, MIN_PEOPLE):
        return complete
    return [walks[:1] for walks in people]


def _chosen(recordings: Sequence[list[Shot]]) -> Walks:
    long = [walk for walk in recordings if len(walk) >= MIN_FRAMES]
    papers = {
        name: walk for walk in long for name in PAPERS_RECORDINGS if name in walk[0].recording
    }
    return [evenly_spaced(walk, MAX_VOTES) for walk in (list(papers.values()) or long)[:RECORDINGS]]
