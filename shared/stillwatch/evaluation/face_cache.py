"""Finding the face in each shot of a data set, once."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.evaluation.dataset import Shot, grouped
from stillwatch.evaluation.progress import Progress, in_parallel, unreported
from stillwatch.importing.manifest import is_video
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import CROP_MARGIN, Box, Detection, Face, cut_face, resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Video
from stillwatch.vision.stills import find_faces

Framing = Literal["photo", "head", "inner"]
"""A photo is searched by the detector. The others are crops, whose face is at a known place: the
whole head, as in ChokePoint and COX-S2V, or from the brows to the chin, as in Yale B."""

CROPS: dict[Framing, Detection] = {
    "head": Detection(
        Box(0.16, 0.04, 0.7, 0.9),
        np.array([[0.34, 0.38], [0.66, 0.38], [0.5, 0.57], [0.37, 0.72], [0.63, 0.72]], np.float32),
        0.9,
    ),
    "inner": Detection(
        Box(-0.07, -0.29, 1.14, 1.34),
        np.array([[0.23, 0.24], [0.77, 0.24], [0.5, 0.53], [0.29, 0.76], [0.71, 0.76]], np.float32),
        0.9,
    ),
}
"""Where the face lies, in shares of the picture's width and height."""

MAX_HEAD_CROP = 100
"""A picture no larger than this on either side is taken for a crop of the head."""

FRAMING_SAMPLE = 12


class FaceCache:
    """Finds and keeps the faces of shots."""

    def __init__(
        self,
        detector: Detector,
        framing: Framing | None = None,
        realign: bool = False,
        progress: Progress = unreported,
    ) -> None:
        """If no `framing` is given, it is guessed from the first shots that are loaded.

        `realign` lets the detector correct a crop's landmarks, where it sees the face.
        """
        self._detector = detector
        self.framing = framing
        self._guessed = framing is None
        self._sampled_shapes: set[tuple[int, ...]] = set()
        self._crops: set[Shot] = set()
        self._realign = realign
        self._progress = progress
        self._faces: dict[Shot, Face | None] = {}

    def __getitem__(self, shot: Shot) -> Face:
        """The face of a shot that `with_faces` returned."""
        if shot not in self._faces:
            self.with_faces([shot])
        if (face := self._faces[shot]) is None:
            raise InvalidInputError(f"no face was found in {shot.path}")
        return face

    def of(self, shots: Iterable[Shot]) -> list[Face]:
        return [self[shot] for shot in shots]

    def __len__(self) -> int:
        return len(self._faces)

    @property
    def faceless(self) -> list[Shot]:
        """The shots loaded so far in which no face was found."""
        return [shot for shot, face in self._faces.items() if face is None]

    def notes(self) -> Iterator[str]:
        """What a reader of the figures has to know of how the faces were found."""
        if self._crops:
            yield (
                f"{len(self._crops):,} pictures were taken for tight crops, and not searched for "
                "faces; --framing photo would search them."
            )
        if faceless := self.faceless:
            yield (
                f"No face was found in {len(faceless):,} of {len(self):,} pictures, "
                f"such as {faceless[0].path.parent.name}/{faceless[0].path.name}"
                + ("." if faceless[0].frame is None else f" at frame {faceless[0].frame}.")
            )

    def with_faces(self, shots: Iterable[Shot]) -> list[Shot]:
        """Load shots, many at once, and return those that show a face."""
        shots = list(shots)
        if fresh := [shot for shot in dict.fromkeys(shots) if shot not in self._faces]:
            photos = [shot for shot in fresh if not is_video(shot.path)]
            self.framing = self.framing or self._guess_framing(photos)
            faces = in_parallel(self._photo_face, photos, "Finding faces", self._progress)
            self._faces.update(zip(photos, faces, strict=True))
            frames = (shot for shot in fresh if is_video(shot.path))
            for in_video in grouped(frames, lambda shot: shot.path).values():
                self._faces.update(self._video_faces(in_video))
        return [shot for shot in shots if self._faces[shot]]

    def _guess_framing(self, shots: Sequence[Shot]) -> Framing | None:
        """Guess "inner" if the face fills most of the pictures, or the detector can find none."""
        shares = []
        for shot in shots[:: max(len(shots) // FRAMING_SAMPLE, 1)]:
            image = _read(shot)
            if not shot.box and not shot.cropped and max(image.shape) > MAX_HEAD_CROP:
                self._sampled_shapes.add(image.shape)
                faces = find_faces(self._detector, image)
                could_be_crop = max(image.shape) <= 256 and image.shape[0] >= image.shape[1]
                shares.append(faces[0].box.width / image.shape[1] if faces else could_be_crop)
        if len(shares) < FRAMING_SAMPLE / 3:
            return None
        return "inner" if statistics.median(shares) >= 0.95 else "photo"

    def _photo_face(self, shot: Shot) -> Face | None:
        image = _read(shot)
        framing = self._framing_of(shot, image)
        if shot.box or framing == "photo":
            return self._search(shot, image)
        self._crops.add(shot)
        face = crop_face(resize(image, shot.scale), framing)
        return (self._realign and self._detector.refine(face)) or face

    def _framing_of(self, shot: Shot, image: Image) -> Framing:
        if self._guessed and (shot.cropped or max(image.shape) <= MAX_HEAD_CROP):
            return "head"
        # A guess says nothing of pictures of another size, such as the distractors.
        if self._guessed and image.shape not in self._sampled_shapes:
            return "photo"
        return self.framing or "photo"

    def _search(self, shot: Shot, image: Image) -> Face | None:
        image = resize(image, shot.scale)
        if shot.box:
            return self._boxed_face(image, Box(*(side * shot.scale for side in shot.box)))
        return _labeled_face(find_faces(self._detector, image), image)

    def _video_faces(self, shots: Sequence[Shot]) -> Iterator[tuple[Shot, Face | None]]:
        path, wanted = shots[0].path, grouped(shots, lambda shot: shot.frame or 0)
        last = max(wanted)
        for frame in Video(path, math.inf):
            for shot in wanted.get(frame.index, ()):
                yield shot, self._search(shot, frame.image)
            self._progress(f"Reading {path.name}", (frame.index + 1) / (last + 1))
            if frame.index == last:
                return
        raise InvalidInputError(f"{path} ends before frame {last}, in which a face is labeled")

    def _boxed_face(self, image: Image, box: Box) -> Face | None:
        """Detect the face inside a labeled box, since the product only ever sees detected faces."""
        around = cut_face(image, Detection(box, np.zeros((5, 2), np.float32), 0))
        # Screening enlarges footage whose faces are too small for the detector, and so does this.
        crop = resize(around.crop, min(max(1.5 * self._detector.smallest_face / box.width, 1), 2))
        side = crop.shape[0]
        middle = Box(0.35 * side, 0.35 * side, 0.3 * side, 0.3 * side)
        found = self._detector.detect(crop)
        best = max(found, key=lambda each: each.box.overlap(middle), default=None)
        if best is None or best.box.overlap(middle) < 0.6:
            return None
        scale = CROP_MARGIN * max(box.width, box.height) / side
        x, y = (center - scale * side / 2 for center in box.center)
        return self._detector.refine(cut_face(image, best.moved(scale, x, y)))


def crop_face(image: Image, framing: Framing) -> Face:
    """Make a face of a tight crop. Its edge pixels are repeated, as black would add false edges."""
    height, width = image.shape[:2]
    place, margin = CROPS[framing], max(height, width)
    box = Box(*(np.array(place.box) * (width, height, width, height)).tolist())
    detection = Detection(box, place.landmarks * (width, height) - 0.5, place.confidence)
    padded = np.pad(image, [(margin, margin), (margin, margin), (0, 0)], "edge")
    return replace(cut_face(padded, detection.moved(1, margin, margin)), box=box)


def _read(shot: Shot) -> Image:
    try:
        return decode_photo(shot.path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"{shot.path}: {error.strerror}") from None
    except (InvalidInputError, TooLargeError) as error:
        raise InvalidInputError(f"{shot.path}: {error}") from None


def _labeled_face(faces: Sequence[Face], image: Image) -> Face | None:
    """The face that a labeled photo is of: large, and near the middle."""
    middle = image.shape[1] / 2, image.shape[0] / 2
    return max(
        faces, key=lambda face: face.box.width - math.dist(face.box.center, middle), default=None
    )
