"""Pictures and frames composed from real faces."""

from dataclasses import replace

import cv2
import numpy as np

from stillwatch.recognizers.deep.views import shrunk
from stillwatch.vision.face import resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import SEARCHES_PER_SECOND, Frame

ORL_FACE_WIDTH = 70


def scene(size, *placed):
    """A gray picture of `size` (width, height) with ORL photos, each (path, face width, x, y)."""
    image = np.full((size[1], size[0], 3), 70, np.uint8)
    for path, width, x, y in placed:
        photo = resize(decode_photo(path.read_bytes()), width / ORL_FACE_WIDTH)
        room = image[y : y + photo.shape[0], x : x + photo.shape[1]]
        room[:] = photo[: room.shape[0], : room.shape[1]]
    return image


def tilted(image, degrees):
    """The picture turned counterclockwise about its middle, at the same size."""
    height, width = image.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return cv2.warpAffine(image, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)


def frames(images, per_second=SEARCHES_PER_SECOND):
    return (Frame(index, index / per_second, image) for index, image in enumerate(images))


def enlarged_from(face, width):
    """The face at its own size, with only the detail that it has at `width` pixels."""
    crop = cv2.resize(shrunk(face, width).crop, face.crop.shape[:2], interpolation=cv2.INTER_CUBIC)
    return replace(face, crop=crop)
