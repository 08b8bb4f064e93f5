"""The subject of a photo from the research data sets, which put it in the middle."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.stills import find_faces


def subjects_of(detector: Detector, photos: Iterable[Path]) -> Iterator[Face]:
    """The face nearest the middle of each photo. A photo with no face is skipped."""
    for photo in photos:
        image = decode_photo(photo.read_bytes())
        middle = np.array(image.shape[1::-1]) / 2
        if faces := find_faces(detector, image):
            yield min(faces, key=lambda face: np.hypot(*(face.box.center - middle)))


def middle_face(detector: Detector, photo: Path) -> Face:
    """The same for one photo, which must have a face."""
    (face,) = subjects_of(detector, [photo])
    return face
