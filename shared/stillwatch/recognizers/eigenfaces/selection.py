"""The paper's eight ways to choose a person's training images (Dargham et al., table 1)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stillwatch.errors import InvalidInputError
from stillwatch.vision.face import Face
from stillwatch.vision.tracks.enrollment_faces import Distance, distance_classes, mean_face


class TrainingCase(NamedTuple):
    recordings: int
    drawn: int
    """Faces taken at random from each class of each recording."""
    means: bool = False
    """Each class's mean image is added."""
    one_class: bool = False


CASES = {
    1: TrainingCase(1, 3, one_class=True),
    2: TrainingCase(1, 1),
    3: TrainingCase(1, 3),
    4: TrainingCase(3, 1),
    5: TrainingCase(1, 0, means=True),
    6: TrainingCase(3, 0, means=True),
    7: TrainingCase(1, 1, means=True),
    8: TrainingCase(3, 1, means=True),
}


def select(
    case: TrainingCase,
    walks: Sequence[Sequence[Face]],
    rng: np.random.Generator,
    distance: Distance = Distance.MEDIUM,
    mean: Callable[[tuple[Face, ...]], Face] = mean_face,
) -> list[Face]:
    """One person's training images from their walks.

    `distance` is the class that case 1 uses. A caller may pass a cached version of `mean`.
    """
    if len(walks) != case.recordings:
        raise InvalidInputError(f"this case takes {case.recordings} recordings, not {len(walks)}")
    chosen: list[Face] = []
    for walk in walks:
        classes = distance_classes(walk)
        for faces in [classes[distance]] if case.one_class else classes.values():
            if len(faces) < (needed := max(case.drawn, 1)):
                raise InvalidInputError(
                    f"a recording has {len(walk)} faces; this case needs {needed * len(Distance)}"
                )
            chosen += [faces[row] for row in rng.choice(len(faces), case.drawn, replace=False)]
            chosen += [mean(tuple(faces))] if case.means else []
    return chosen
