"""Finds the faces of a call's photos in bounded memory, and has fusion match them."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import failure_of
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.messages.wire import pack_face
from stillwatch.v1 import extractor_pb2 as api
from stillwatch.v1.fusion_pb2 import MatchFacesRequest
from stillwatch.v1.fusion_pb2_grpc import FusionServiceStub
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Box
from stillwatch.vision.media.live import WORKERS
from stillwatch.vision.media.photo import Photo
from stillwatch.vision.portrait import (
    NO_FACE,
    by_prominence,
    enrollment_problem,
    is_portrait,
    main_face,
)
from stillwatch.vision.stills import find_faces

LARGE_PIXELS = 25 * 10**6
"""Larger photos are read one at a time, in a queue of their own so as not to delay the rest."""

HALVED_PIXELS = 65 * 10**6
"""Larger photos are read at half their width. Their sensors share a color filter among 4 pixels."""

_everyday, _large = ThreadPoolExecutor(WORKERS, "photos"), ThreadPoolExecutor(1, "large-photos")


async def faces_of(
    detector: Detector, photos: Iterable[bytes], choice: api.Choice.ValueType
) -> list[api.PhotoFaces]:
    """For each photo, its faces or why it cannot be used."""
    results = []
    for data in photos:
        try:
            results.append(await _first_page_with_faces(detector, data, choice))
        except (InvalidInputError, TooLargeError) as error:
            results.append(api.PhotoFaces(failure=failure_of(error)))
    return results


async def search_faces(
    bus: Bus, request: api.SearchPhotosRequest, found: list[api.PhotoFaces]
) -> api.SearchPhotosResponse:
    """Match the faces that were found in the request's photos, all in one call."""
    reference = request.reference if request.HasField("reference") else None
    faces = (face for photo in found for face in photo.faces)
    asked = MatchFacesRequest(query=request.query, faces=faces, reference=reference)
    matched = await FusionServiceStub(bus.channel()).MatchFaces(asked)
    results, response = iter(matched.results), api.SearchPhotosResponse()
    for photo in found:
        if photo.failure.code:
            response.photos.add(failure=photo.failure)
        else:
            response.photos.add(identification={"faces": [*islice(results, len(photo.faces))]})
    return response


async def _first_page_with_faces(
    detector: Detector, data: bytes, choice: api.Choice.ValueType
) -> api.PhotoFaces:
    # The header is read outside both queues, so that a refusal never waits for other photos.
    photo = await asyncio.to_thread(Photo, data)
    while True:
        threads = _large if photo.pixels > LARGE_PIXELS else _everyday
        loop = asyncio.get_running_loop()
        found = await loop.run_in_executor(threads, _faces_of_page, detector, photo, choice)
        if found.faces or not await asyncio.to_thread(photo.turn_page):
            break
    if choice and not found.faces:
        raise InvalidInputError(NO_FACE)
    return found


def _faces_of_page(
    detector: Detector, photo: Photo, choice: api.Choice.ValueType
) -> api.PhotoFaces:
    halved = photo.pixels > HALVED_PIXELS
    image = photo.decode(halved)
    height, width = image.shape[:2]
    faces, found = find_faces(detector, image), api.PhotoFaces()
    if faces and choice == api.CHOICE_MAIN:
        faces = [main_face(faces, width, height)]
    elif faces and choice == api.CHOICE_ENROLLABLE:
        faces = by_prominence(faces, width, height)
        found.portrait = is_portrait(faces, width, height)
        found.problems.extend(map(enrollment_problem, faces))
    scale = 2 if halved else 1
    scaled = (replace(face, box=Box(*(scale * side for side in face.box))) for face in faces)
    found.faces.extend(map(pack_face, scaled))
    return found
