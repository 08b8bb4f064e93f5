"""Scanning the part of a camera's picture that its operator chose."""

from dataclasses import replace

import numpy as np

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.media.region_of_interest import RegionOfInterest
from stillwatch.vision.media.video import Frame
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner, Update


class RegionScanner(Scanner):
    """A scanner of one region. Its faces' boxes are in the pixels of the whole upright picture."""

    def __init__(
        self, detector: Detector, sampling: Sampling, smallest_face: int, roi: RegionOfInterest
    ) -> None:
        super().__init__(detector, sampling, smallest_face)
        self._roi = roi
        self._corner = 0, 0
        self.width = self.height = 0
        """The size of the last upright picture."""

    def scan(self, frame: Frame) -> list[Update]:
        upright = self._roi.upright(frame.image)
        rows, columns = self._roi.window(upright)
        self.height, self.width = upright.shape[:2]
        self._corner = columns.start, rows.start
        part = replace(frame, image=np.ascontiguousarray(upright[rows, columns]))
        return list(map(self._in_full_picture, super().scan(part)))

    def finish(self) -> list[Update]:
        return list(map(self._in_full_picture, super().finish()))

    def _in_full_picture(self, update: Update) -> Update:
        if update.sample is None:
            return update
        face, (left, top) = update.sample.face, self._corner
        box = face.box._replace(x=face.box.x + left, y=face.box.y + top)
        return replace(update, sample=replace(update.sample, face=replace(face, box=box)))
