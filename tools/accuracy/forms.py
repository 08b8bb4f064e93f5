"""The crowd clip as other cameras would show it: `python -m tools.accuracy.forms DATA [SEED]`.

A site with default settings lists only the 29 stills. Each size gets a frame rate and a tilt that
are drawn from the seed. The search was tuned on seed 0, so the default is 1.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from stillwatch.client import Client
from stillwatch.runtime.assembly import embedded_site
from stillwatch.settings import Settings
from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest
from stillwatch.v1.recognition_pb2 import TrackVerdict
from stillwatch.v1.types_pb2 import VERDICT_MATCH
from stillwatch.vision.face import Box
from stillwatch.vision.models import Models
from tools.accuracy.footage import ORIGINAL, Labels, Version

SIZES = (
    (320, 240),
    (352, 288),
    (480, 360),
    (640, 360),
    (640, 480),
    (704, 576),
    (1280, 720),
    (1920, 1080),
    (2560, 1440),
    (3840, 2160),
)
MIN_RATE, MAX_RATE = 10, 30
MAX_TILT = 45

NEAR_FRAMES = sorted(range(-6, 7), key=abs)
"""The labels miss some frames, mostly at the picture's edge, so those nearby stand in."""

FIXED = (
    Version("CIF", size=(352, 288), rate=12),
    Version("night", brightness=0.8, noise=6),
    Version("tilted", tilt=40),
)


def drawn(seed: int) -> list[Version]:
    """One form of each size. The tilts are spread evenly over their range, in a random order."""
    rng = np.random.default_rng(seed)
    rates = rng.integers(MIN_RATE, MAX_RATE, len(SIZES), endpoint=True)
    tilts = rng.permutation(np.linspace(-MAX_TILT, MAX_TILT, len(SIZES)))
    return [
        Version("drawn", size, int(rate), round(tilt))
        for size, rate, tilt in zip(SIZES, rates, tilts, strict=True)
    ]


def screen(
    data: Path, models: Models, versions: Iterable[Version]
) -> Iterator[tuple[Version, int, int]]:
    """Each version, with the walkers found in it and the wrong names given."""
    labels = Labels(data / "chokepoint/crowd_faces.csv")
    stills = [
        EnrollRequest(person=Enrollee(person_id=path.stem), photo=path.read_bytes())
        for path in sorted((data / "chokepoint/stills").iterdir())
    ]
    with (
        tempfile.TemporaryDirectory() as home,
        embedded_site(Settings(home=Path(home), models=models.folder)) as address,
        Client(address) as client,
    ):
        failures = [each for each in client.enroll_many(stills) if each.HasField("failure")]
        if failures:
            sys.exit(f"a still was refused: {failures[0]}")
        for version in versions:
            found, wrong = set(), set()
            for match, box in _matches(client, version.render(data / "chokepoint/crowd.mp4")):
                frame, box = version.original_frame(match.frame), version.original_box(box)
                near = (labels.whose(ORIGINAL, frame + step, box) for step in NEAR_FRAMES)
                walker = next(filter(None, near), None)
                if walker == match.person_id:
                    found.add(walker)
                # The reflection of someone in view counts neither way.
                elif walker or match.person_id not in labels.in_view(version, match.frame):
                    wrong.add((walker or match.track, match.person_id))
            yield version, len(found), len(wrong)


def _matches(client: Client, video: Path) -> Iterator[tuple[TrackVerdict, Box]]:
    """Every match and its face's box. Alerts would show only the first match of each visit."""
    boxes = {}
    for event in client.screen(video, include_tracks=True):
        for place in event.progress.tracks:
            box = Box(place.box.x, place.box.y, place.box.width, place.box.height)
            boxes[place.track, event.progress.frame] = box
        for verdict in event.progress.verdicts:
            if verdict.verdict == VERDICT_MATCH:
                yield verdict, boxes[verdict.track, verdict.frame]


def report(data: Path, models: Models, versions: Iterable[Version]) -> None:
    print("| form | size | frames a second | tilt | found of 24 | wrong names |")
    print("|---" * 6 + "|")
    for version, found, wrong in screen(data, models, versions):
        size = "x".join(map(str, version.size))
        row = version.name, size, version.rate, version.tilt, found, wrong
        print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not all(map(str.isdecimal, sys.argv[2:])):
        sys.exit(__doc__)
    seed = int(sys.argv[2]) if sys.argv[2:] else 1
    report(Path(sys.argv[1]), Settings().model_files, [*FIXED, *drawn(seed)])
