"""What a face detector does, and how one is chosen."""

from collections.abc import Iterable
from typing import Literal, Protocol

from stillwatch.arrays import Image
from stillwatch.vision.face import Detection, Face
from stillwatch.vision.models import Models

DetectorName = Literal["yunet", "cascade"]

SAME_FACE_OVERLAP = 0.6


class Detector(Protocol):
    """Finds faces in two steps, so that only the faces worth encoding pay for exact landmarks."""

    smallest_face: int
    """The narrowest face that `detect` finds reliably, in the pixels that it is given."""

    largest_face: int
    """The widest."""

    def detect(self, image: Image) -> list[Detection]:
        """Every face, with rough landmarks."""

    def refine(self, face: Face) -> Face | None:
        """The face with exact landmarks, or None if a closer look finds no face there."""


def load_detector(name: DetectorName, models: Models) -> Detector:
    if name == "cascade":
        from stillwatch.vision.detectors.cascade import Cascade

        return Cascade()
    from stillwatch.vision.detectors.yunet import YuNet

    return YuNet(models)


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """The most confident detection of each face."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: -each.confidence):
        if all(detection.box.overlap(other.box) < SAME_FACE_OVERLAP for other in kept):
            kept.append(detection)
    return kept
