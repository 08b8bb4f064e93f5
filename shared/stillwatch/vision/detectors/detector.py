"""The interface of a face detector, and the list of detectors.

To add one, write its class in a file beside this one, and add it to `DetectorName` and
`load_detector`. The command line imports this module for `--help`, so it loads no library.
"""

from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from stillwatch.arrays import Image
    from stillwatch.vision.face import Detection, Face
    from stillwatch.vision.models import Models

DetectorName = Literal["yunet", "cascade"]


class Detector(Protocol):
    """Finds faces in two steps, so that only the faces worth encoding pay for exact landmarks."""

    smallest_face: int
    """The narrowest face that `detect` finds reliably, in the pixels that it is given."""

    largest_face: int
    """The widest face that it finds reliably."""

    def detect(self, image: Image) -> list[Detection]:
        """Every face, with rough landmarks."""

    def refine(self, face: Face) -> Face | None:
        """The face with exact landmarks, or None if it turns out to be a false detection."""

    def possible_faces(self, image: Image) -> list[Detection] | None:
        """Everything that might be a face, at any size, pose and tilt, for blurring.

        A detector that misses whole kinds of faces returns None, and all the picture is blurred.
        """


def load_detector(name: DetectorName, models: Models) -> Detector:
    if name == "cascade":
        from stillwatch.vision.detectors.cascade import Cascade

        return Cascade()
    from stillwatch.vision.detectors.yunet import YuNet

    return YuNet(models)
