"""Gathering varied faces of everyone in a video, for calibration."""

from collections.abc import Iterable, Iterator

from stillwatch.vision.detectors.detector import Detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.video import Frame
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner
from stillwatch.vision.tracks.tracking import Track

STEADY_SAMPLING = Sampling(interval=0.35)

MAX_FACES_PER_TRACK = 16
"""This keeps someone who lingers from dominating the calibration."""


def faces_by_track(detector: Detector, frames: Iterable[Frame]) -> Iterator[list[Face]]:
    """Yield each track's faces as it ends."""
    ongoing: dict[Track, list[Face]] = {}
    for update in Scanner(detector, STEADY_SAMPLING).scan_all(frames):
        faces = ongoing.setdefault(update.track, [])
        if update.sample:
            faces.append(update.sample.face)
        if len(faces) > MAX_FACES_PER_TRACK:
            del faces[::2]
        if update.ended and ongoing.pop(update.track):
            yield faces
