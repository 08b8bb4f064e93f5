"""Scanning the part of a camera's picture that its operator chose."""

from dataclasses import replace

import numpy as np

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.media.video import Frame
from stillwatch.vision.media.view import View
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner, Update


class ViewScanner(Scanner):
    """Its faces' boxes are in the pixels of the whole upright picture."""

    def __init__(
        self, detector: Detector, sampling: Sampling, smallest_face: int, view: View
    ) -> None:
        super().__init__(detector, sampling, smallest_face)
        self._view = view
        self._corner = 0, 0
        self.width = self.height = 0
        """Of the last upright picture."""

    def scan(self, frame: Frame) -> list[Update]:
        upright = self._view.upright(frame.image)
        rows, columns = self._view.window(upright)
        self.height, self.width = upright.shape[:2]
        self._corner = columns.start, rows.start
        part = replace(frame, image=np.ascontiguousarray(upright[rows, columns]))
        return list(map(self._placed, super().scan(part)))

    def finish(self) -> list[Update]:
        return list(map(self._placed, super().finish()))

    def _placed(self, update: Update) -> Update:
        if update.look is None:
            return update
        face, (left, top) = update.look.face, self._corner
        box = face.box._replace(x=face.box.x + left, y=face.box.y + top)
        return replace(update, look=replace(update.look, face=replace(face, box=box)))
