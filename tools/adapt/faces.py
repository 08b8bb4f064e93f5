"""The faces of the research data sets."""

from pathlib import Path

import numpy as np

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.stills import find_faces


def subject_of(detector: Detector, photo: Path) -> Face | None:
    """The face nearest to the middle, where these sets put their subject."""
    image = decode_photo(photo.read_bytes())
    middle = np.array(image.shape[1::-1]) / 2
    faces = find_faces(detector, image)
    return min(faces, key=lambda face: np.hypot(*(face.box.center - middle)), default=None)
