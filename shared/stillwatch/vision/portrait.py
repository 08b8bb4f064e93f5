"""Choosing the face to enroll from a photo."""

import math
from collections.abc import Sequence

from stillwatch.errors import InvalidInputError
from stillwatch.vision.face import Face
from stillwatch.vision.quality import detail, turn

NO_FACE = "no face was found in the photo"

DOMINANCE = 2
"""How many times more prominent than any other the subject's face has to be."""

CENTER_SPREAD = 0.33
"""In shares of the photo's sides. A face at the photo's very edge counts for about a third."""

LEAST_WIDTH = 32
LEAST_DETAIL = 14
MOST_TURN = 1.5
"""The nose is well past the farther eye."""


def main_face(faces: Sequence[Face], width: int, height: int) -> Face:
    """The face that a photo of `width` by `height` pixels is plainly of: large, and central."""
    if not faces:
        raise InvalidInputError(NO_FACE)

    def prominence(face: Face) -> float:
        x, y = face.box.center
        off_center = math.hypot(x / width - 0.5, y / height - 0.5)
        # A bystander is often half hidden, which the detector's confidence shows.
        return (
            face.box.area * face.confidence**2 * math.exp(-((off_center / CENTER_SPREAD) ** 2) / 2)
        )

    first, *others = sorted(faces, key=prominence, reverse=True)
    if others and prominence(first) < DOMINANCE * prominence(others[0]):
        raise InvalidInputError(
            f"the photo has several faces ({len(faces)}) and none stands out; crop it to one person"
        )
    return first


def check_enrollable(face: Face) -> None:
    """Refuse, with the reason, a face that would make a poor reference."""
    if face.box.width < LEAST_WIDTH:
        raise InvalidInputError(
            f"the face is too small: {int(face.box.width)} px wide, of {LEAST_WIDTH} needed"
        )
    if turn(face) > MOST_TURN:
        raise InvalidInputError("the face is turned away; use a photo that shows both eyes")
    if (shown := detail(face)) < LEAST_DETAIL:
        raise InvalidInputError(
            f"the face is too blurred: it shows as little as one {int(shown)} px wide"
        )
