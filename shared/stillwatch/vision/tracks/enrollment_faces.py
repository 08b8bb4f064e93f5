"""Choosing the faces to enroll from a recording, by distance class (Dargham et al.)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from stillwatch.errors import InvalidInputError
from stillwatch.vision.alignment import align, similarity_transform
from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.video import Frame
from stillwatch.vision.quality import quality
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner
from stillwatch.vision.tracks.tracking import Track

EVERY_FACE = Sampling(interval=0)

MAX_TRACK_FACES = 64
"""A longer track is thinned evenly. The paper's recordings have 42 faces."""

MIN_SUBJECT_SHARE = 2 / 3
"""The subject's share of all the face area in a recording: twice that of everyone else together."""

MIN_RELATIVE_QUALITY = 0.5
"""A face this much poorer than its class's best is turned away, and would smear the mean."""


class Distance(Enum):
    FAR = 0
    MEDIUM = 1
    CLOSE = 2


@dataclass
class _TrackFaces:
    """An evenly spaced sample of one track's faces."""

    faces: list[Face] = field(default_factory=list)
    area: float = 0
    seen: int = 0
    step: int = 1

    def add(self, face: Face) -> None:
        if self.seen % self.step == 0:
            self.faces.append(face)
        if len(self.faces) > MAX_TRACK_FACES:
            self.faces, self.step = self.faces[::2], 2 * self.step
        self.seen += 1
        self.area += face.box.area


def track_main_subject(detector: Detector, frames: Iterable[Frame]) -> list[Face]:
    """The faces, in order of time, of the one person that a recording is plainly of.

    Broken tracks are never joined: nothing here can tell whether the same person came back.
    """
    ongoing: dict[Track, _TrackFaces] = {}
    subject, all_area = _TrackFaces(), 0.0
    for update in Scanner(detector, EVERY_FACE).scan_all(frames):
        seen = ongoing.setdefault(update.track, _TrackFaces())
        if update.sample:
            seen.add(update.sample.face)
        if update.ended:
            all_area += ongoing.pop(update.track).area
            subject = max(subject, seen, key=lambda each: each.area)
    if not subject.faces:
        raise InvalidInputError("no face was found in the video")
    if subject.area < MIN_SUBJECT_SHARE * all_area:
        raise InvalidInputError(
            "it is unclear who the video is of: it shows several people, or loses sight of one; "
            "trim or crop it to one person in view throughout"
        )
    return subject.faces


def distance_classes(track: Sequence[Face]) -> dict[Distance, list[Face]]:
    """A track's faces in thirds by width. Fewer than three leave the farther classes empty.

    The paper splits by time. Splitting by width is the same for someone who walks toward the
    camera, and also serves one who walks away or stops.
    """
    ordered = sorted(track, key=lambda face: face.box.width)
    bounds = [len(ordered) * third // 3 for third in range(4)]
    return {each: ordered[bounds[each.value] : bounds[each.value + 1]] for each in Distance}


def mean_face(faces: Sequence[Face]) -> Face:
    """The mean of the faces' pixels, once their eyes are level and on the same two points."""
    middle = sorted(faces, key=lambda face: face.box.width)[len(faces) // 2]
    side = middle.crop.shape[0]
    left, right = np.mean([face.landmarks[:2] * side / len(face.crop) for face in faces], axis=0)
    half = np.array([np.linalg.norm(right - left) / 2, 0])
    eyes = ((left + right) / 2 + np.array([-half, half])).astype(np.float32)
    crop = np.mean([align(face, eyes, side) for face in faces], axis=0, dtype=np.float32)
    moves = [similarity_transform(face.landmarks[:2], eyes) for face in faces]
    landmarks = [f.landmarks @ m[:, :2].T + m[:, 2] for f, m in zip(faces, moves, strict=True)]
    return Face(
        np.asarray(crop.round(), np.uint8),
        np.mean(landmarks, axis=0, dtype=np.float32),
        middle.box,
        float(np.mean([face.confidence for face in faces])),
        averaged=True,
    )


def pick_faces(track: Sequence[Face]) -> list[Face]:
    """Each class's best face, CLOSE first, then each class's mean: six faces at most.

    This is the paper's case 7, and over several recordings its case 8, with the best face in
    place of a random one.
    """
    picked, means = [], []
    for faces in reversed(distance_classes(track).values()):
        if not faces:
            continue
        picked.append(best := max(faces, key=quality))
        fair = [face for face in faces if quality(face) >= MIN_RELATIVE_QUALITY * quality(best)]
        if len(fair) > 1:
            means.append(mean_face(fair))
    return picked + means
