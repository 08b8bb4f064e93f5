"""How well tilted faces are found and aligned: `python -m tools.accuracy.tilts DATA`.

Each LFW photo is tilted either way, whole, and searched as any photo is. A face is right if its
landmarks come within MAX_ERROR degrees of the upright photo's, and the cosine is to that photo's
embedding. The poor copies are a third of the size, dark and noisy.
"""

import sys
from pathlib import Path

import numpy as np

from stillwatch.arrays import Image
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.settings import Settings
from stillwatch.vision.alignment import whole_tilt
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.face import Face, resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.rotation import derotated, wrap_degrees
from stillwatch.vision.stills import find_faces
from tools import splits

TILTS = (0, 15, 30, 45, 60, 90, 135, 180)
MAX_ERROR = 15
PEOPLE = 50


def _poor(image: Image, rng: np.random.Generator) -> Image:
    small = resize(image, 1 / 3)
    return np.asarray(rng.normal(0.4 * small, 2).clip(0, 255), np.uint8)


def _subject(detector: Detector, image: Image) -> Face | None:
    """LFW's subject is the face that covers the photo's middle."""
    middle = np.array(image.shape[1::-1]) / 2
    faces = find_faces(detector, image)
    return next((f for f in faces if np.hypot(*(f.box.center - middle)) < f.box.width / 2), None)


def report(data: Path, *, fitting: bool = False) -> None:
    models, rng = Settings().model_files, np.random.default_rng(0)
    detector, embedder = load_detector("yunet", models), Embedder(DeepOptions(), models)
    photos = [
        decode_photo(own[0].read_bytes()) for own in splits.lfw(data, fitting=fitting)[:PEOPLE]
    ]
    upright = [(photo, face) for photo in photos if (face := _subject(detector, photo))]
    vectors = embedder([face for _, face in upright])
    print(f"| tilt | right, of {len(upright)} | mean cosine | poor: right | poor: mean cosine |")
    print("|---" * 5 + "|")
    for degrees in TILTS:
        cells = []
        for is_poor in (False, True):
            right, cosines = 0, []
            for number, (photo, known) in enumerate(upright):
                tilt = degrees * (-1) ** number
                image = derotated(photo, -tilt)[0]
                if face := _subject(detector, _poor(image, rng) if is_poor else image):
                    right += (
                        abs(wrap_degrees(whole_tilt(face) - whole_tilt(known) - tilt)) <= MAX_ERROR
                    )
                    seen, own = embedder([face])[0], vectors[number]
                    cosines.append(seen @ own / np.linalg.norm(seen) / np.linalg.norm(own))
            cells += [str(right), f"{sum(cosines) / len(upright):.2f}"]
        print(f"| {degrees} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report(Path(sys.argv[1]))
