"""face_recognition (dlib) with its defaults, for speed and on the crowd test: 5 minutes."""

import math
import pickle
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

from stillwatch.vision.face import Box
from stillwatch.vision.media.video import Video
from tests.benchmarks.figures import Figure, cpu_milliseconds
from tests.support import crowd
from tests.support.resources import datasets_folder
from tests.support.sites import embedded, screened
from tools.accuracy.crowd import Step, Tally, count_claims
from tools.accuracy.footage import ORIGINAL, Labels
from tools.programs import conda_install
from tools.samples import CACHE

ENVIRONMENT = CACHE / "dlib"
# Its models' package still imports pkg_resources.
PACKAGES = ["python=3.11", "face_recognition=1.3", "dlib=*=cpu*", "setuptools<80"]
TOLERANCE = 0.6


def run():
    data = datasets_folder()
    clip, labels = data / "chokepoint/crowd.mp4", Labels(data / "chokepoint/crowd_faces.csv")
    lists = [crowd.fillers(data) | crowd.half_of_stills(data, half) for half in (0, 1)]
    if not ENVIRONMENT.exists():
        conda_install(ENVIRONMENT, PACKAGES)
    command = [ENVIRONMENT / "bin/python", "-I", Path(__file__).with_name("dlib_worker.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        photos = {k: _ask(worker, cv2.imread(str(v))) for k, v in (lists[0] | lists[1]).items()}
        frames = [_ask(worker, frame.image) for frame in Video(clip, math.inf)]
    templates = {
        person: max(faces, key=lambda face: face[0].area)[1]
        for person, (faces, _) in photos.items()
        if faces
    }
    tally = sum((_screen(frames, labels, templates, listed) for listed in lists), Tally())
    found, false_alerts = tally.at_rate(TOLERANCE)
    a_frame = 1000 * np.mean([seconds for _, seconds in frames])
    a_photo = 1000 * np.mean([seconds for _, seconds in photos.values()])
    with tempfile.TemporaryDirectory() as home, embedded(home) as client:
        enrolling = cpu_milliseconds(lambda: crowd.enroll_all(client, lists[0]), 1) / len(lists[0])
        ours = cpu_milliseconds(lambda: screened(client, clip), 5) / len(frames)
    return [
        Figure("face_recognition, every frame, decoding apart", a_frame, "ms a frame"),
        Figure("  over ours", a_frame / ours, "times", at_least=25),
        Figure("face_recognition, enrolling", a_photo, "ms a photo"),
        Figure("  over ours", a_photo / enrolling, "times"),
        Figure(f"at its tolerance of {TOLERANCE}: found, of 24", found, "walkers"),
        Figure("  given another's name, of 48", false_alerts, "walkers"),
        Figure("at the best tolerance that names nobody wrongly: found", tally.tuned(0), "walkers"),
    ]


def _ask(worker, image):
    """The boxes and vectors of the picture's faces, and the seconds that they took."""
    pickle.dump((image.shape, image[..., ::-1].tobytes()), worker.stdin)
    worker.stdin.flush()
    places, vectors, seconds = pickle.load(worker.stdout)
    boxes = [Box(left, top, right - left, bottom - top) for top, right, bottom, left in places]
    return list(zip(boxes, vectors, strict=True)), seconds


def _screen(frames, labels, templates, listed):
    """Each labeled face is given the nearest name. Those with no label count neither way."""
    people = [person for person in listed if person in templates]
    matrix, claims = np.array([templates[person] for person in people]), []
    for index, (faces, _) in enumerate(frames):
        for box, vector in faces:
            if walker := labels.whose(ORIGINAL, index, box):
                distances = np.linalg.norm(matrix - vector, axis=1)
                step = Step(0, [], {}, False, walker, set())
                claims.append((step, people[distances.argmin()], -distances.min()))
    return count_claims(claims, set(listed).intersection(labels.walkers))
