"""Picks the face to enroll from a photo, and lists its other faces as candidates."""

import math
from collections.abc import Sequence

from stillwatch.bus.streams import failure_of
from stillwatch.errors import InvalidInputError
from stillwatch.v1.enrollment_pb2 import Point
from stillwatch.v1.extractor_pb2 import PhotoFaces
from stillwatch.v1.fitting_pb2 import FileFaces
from stillwatch.v1.internal_pb2 import Face
from stillwatch.vision.face import Box

MAX_COMPARED_FACES = 32
"""Of a larger crowd, only the most prominent faces are compared with the person."""

MAX_NAMED_FACES = 12


def offer_of(photo: PhotoFaces, origin: bytes, point: Point | None) -> FileFaces:
    """`photo` was found with CHOICE_ENROLLABLE."""
    offer = FileFaces(origin=origin, picked=point is not None)
    if photo.failure.code:
        offer.failure.CopyFrom(photo.failure)
        return offer
    faces, problems, chosen = with_origin(photo.faces, origin), photo.problems, None
    try:
        chosen = _main_face(photo) if point is None else _face_at(point, faces)
        if problems[chosen]:
            raise InvalidInputError(problems[chosen])
        offer.faces.append(faces[chosen])
    except InvalidInputError as error:
        offer.failure.CopyFrom(failure_of(error))
    if point is None:
        others = [
            face for index, face in enumerate(faces) if index != chosen and not problems[index]
        ]
        offer.others.extend(others[:MAX_COMPARED_FACES])
    return offer


def with_origin(faces: Sequence[Face], origin: bytes) -> Sequence[Face]:
    for face in faces:
        face.origin = origin
    return faces


def _main_face(photo: PhotoFaces) -> int:
    if not photo.portrait:
        raise InvalidInputError(
            f"the photo has several faces ({len(photo.faces)}) and is not a portrait of one; "
            f"crop it, or set `face_at` to {_centers(photo.faces)}",
            remedy="face_at",
        )
    return 0


def _face_at(point: Point, faces: Sequence[Face]) -> int:
    """Where boxes overlap, it is the face whose center is nearest."""
    distances = {
        index: math.dist(box.center, (point.x, point.y))
        for index, box in enumerate(Box(*face.box) for face in faces)
        if box.x <= point.x <= box.x + box.width and box.y <= point.y <= box.y + box.height
    }
    if not distances:
        raise InvalidInputError(
            f"there is no face at {point.x},{point.y}; there is one at {_centers(faces)}"
        )
    return min(distances, key=distances.__getitem__)


def _centers(faces: Sequence[Face]) -> str:
    centers = sorted(Box(*face.box).center for face in faces[:MAX_NAMED_FACES])
    return " or ".join(f"{x:.0f},{y:.0f}" for x, y in centers)
