"""Choosing the face to enroll from a photo."""

import math
from collections.abc import Sequence

from stillwatch.errors import InvalidInputError
from stillwatch.vision.face import Face
from stillwatch.vision.quality import detail, yaw

NO_FACE = "no face was found in the photo"

DOMINANCE = 2
"""How many times more prominent than any other the subject's face has to be."""

CENTER_SPREAD = 0.33
"""How fast prominence falls off center, in photo sides. A face at the edge counts a third."""

MAX_OFF_CENTER = 0.15
MIN_SUBJECT_WIDTH = 0.25
"""A portrait's subject: its offset in photo sides, and its width over the photo's shorter side."""

MIN_WIDTH = 32
MIN_DETAIL = 14
MAX_YAW = 1.5
"""At this yaw, the nose is well past the farther eye."""


def by_prominence(faces: Sequence[Face], width: int, height: int) -> list[Face]:
    """The faces of a photo of `width` by `height` pixels, the large and central ones first."""
    return sorted(faces, key=lambda face: _prominence(face, width, height), reverse=True)


def main_face(faces: Sequence[Face], width: int, height: int) -> Face:
    """The face that stands out from the photo's others."""
    if not faces:
        raise InvalidInputError(NO_FACE)
    ordered = by_prominence(faces, width, height)
    if not _stands_out(ordered, width, height):
        raise InvalidInputError(
            f"the photo has several faces ({len(faces)}) and none stands out; crop it to one person"
        )
    return ordered[0]


def is_portrait(ordered: Sequence[Face], width: int, height: int) -> bool:
    """Whether the photo was taken of the most prominent face, which comes first.

    Standing out is not enough: in a camera's frame, whoever is nearest does.
    """
    first, *others = ordered
    return not others or (
        _stands_out(ordered, width, height)
        and _off_center(first, width, height) <= MAX_OFF_CENTER
        and (len(others) == 1 or first.box.width >= MIN_SUBJECT_WIDTH * min(width, height))
    )


def enrollment_problem(face: Face) -> str:
    """Why the face would make a poor reference; empty if it would not."""
    if face.box.width < MIN_WIDTH:
        return f"the face is too small: {int(face.box.width)} px wide, of {MIN_WIDTH} needed"
    if yaw(face) > MAX_YAW:
        return "the face is turned away; use a photo that shows both eyes"
    if (shown := detail(face)) < MIN_DETAIL:
        return f"the face is too blurred: it shows as little as one {int(shown)} px wide"
    return ""


def check_enrollable(face: Face) -> None:
    if problem := enrollment_problem(face):
        raise InvalidInputError(problem)


def _stands_out(ordered: Sequence[Face], width: int, height: int) -> bool:
    first, *second = (_prominence(face, width, height) for face in ordered[:2])
    return first >= DOMINANCE * sum(second)


def _prominence(face: Face, width: int, height: int) -> float:
    centrality = math.exp(-((_off_center(face, width, height) / CENTER_SPREAD) ** 2) / 2)
    # A bystander is often half hidden, which the detector's confidence shows.
    return face.box.area * face.confidence**2 * centrality


def _off_center(face: Face, width: int, height: int) -> float:
    x, y = face.box.center
    return math.hypot(x / width - 0.5, y / height - 0.5)
