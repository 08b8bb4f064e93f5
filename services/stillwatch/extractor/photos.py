"""Finding the faces of a call's photos, in no more memory than the job needs."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from stillwatch.bus.flows import failure_of
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.v1 import extractor_pb2 as api
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box, Face
from stillwatch.vision.media.live import WORKERS
from stillwatch.vision.media.photo import Photo
from stillwatch.vision.portrait import NO_FACE, check_enrollable, main_face
from stillwatch.vision.stills import find_faces
from stillwatch.wire import pack_face

LARGE_PIXELS = 25 * 10**6
"""Larger photos take turns, in a queue of their own so that everyday ones pass them."""

HALVED_PIXELS = 65 * 10**6
"""Larger photos are read at half their width. Such sensors share each color among four pixels."""

_everyday, _large = ThreadPoolExecutor(WORKERS, "photos"), ThreadPoolExecutor(1, "large-photos")


async def faces_of(
    detector: Detector, photos: Iterable[bytes], choice: api.Choice.ValueType
) -> list[api.PhotoFaces]:
    """For each photo, its faces or why it cannot be used."""
    results = []
    for data in photos:
        try:
            faces = await _of_first_page_with_any(detector, data, choice)
        except (InvalidInputError, TooLargeError) as error:
            results.append(api.PhotoFaces(failure=failure_of(error)))
        else:
            results.append(api.PhotoFaces(faces=map(pack_face, faces)))
    return results


async def _of_first_page_with_any(
    detector: Detector, data: bytes, choice: api.Choice.ValueType
) -> list[Face]:
    # Not in either queue, so that a refusal never waits for other callers' photos.
    photo = await asyncio.to_thread(Photo, data)
    while True:
        threads = _large if photo.pixels > LARGE_PIXELS else _everyday
        loop = asyncio.get_running_loop()
        faces = await loop.run_in_executor(threads, _of_page, detector, photo, choice)
        if faces or not await asyncio.to_thread(photo.turn_page):
            break
    if choice and not faces:
        raise InvalidInputError(NO_FACE)
    return faces


def _of_page(detector: Detector, photo: Photo, choice: api.Choice.ValueType) -> list[Face]:
    halved = photo.pixels > HALVED_PIXELS
    image = photo.decode(halved)
    faces = find_faces(detector, image)
    if faces and choice:
        faces = [main_face(faces, image.shape[1], image.shape[0])]
        if choice == api.CHOICE_ENROLLABLE:
            check_enrollable(faces[0])
    scale = 2 if halved else 1
    return [replace(face, box=Box(*(scale * side for side in face.box))) for face in faces]
