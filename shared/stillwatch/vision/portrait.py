"""Choosing the face to enroll from a photo."""

from collections.abc import Sequence

from stillwatch.errors import InvalidInputError
from stillwatch.vision.face import Face


def main_face(faces: Sequence[Face], width: int, height: int) -> Face:
    """The face that a photo of `width` by `height` pixels is plainly of. Largest come first."""
    if not faces:
        raise InvalidInputError("no face was found in the photo")
    if len(faces) > 1 and faces[0].box.area < 2 * faces[1].box.area:
        raise InvalidInputError(f"the photo has {len(faces)} faces; crop it to one person")
    return faces[0]


def check_enrollable(face: Face) -> None:
    """Refuse, with the reason, a face that would make a poor reference."""
    if face.box.width < 32:
        raise InvalidInputError(
            f"the face is too small: {face.box.width:.0f} px wide, of 32 needed"
        )
