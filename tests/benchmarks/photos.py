"""Enrolling and identifying photos, and how soon the command line answers."""

import tempfile

import cv2
import numpy as np

from tests.benchmarks.figures import Figure, cpu_milliseconds, median_seconds
from tests.benchmarks.peers import OpenCvLoop
from tests.support import crowd
from tests.support.resources import datasets_folder, real_models
from tests.support.sites import embedded, run_command, variables


def run():
    data = datasets_folder()
    listed = crowd.fillers(data)
    probes = sorted((data / "lfw").glob("*/1.jpg"))[-2000:]
    with tempfile.TemporaryDirectory() as home:
        with embedded(home) as client:
            client.compare(*probes[:2])
            enrolling = cpu_milliseconds(lambda: crowd.enroll_all(client, listed), 1) / len(listed)
            identifying = cpu_milliseconds(lambda: list(client.identify_many(probes)), 1) / 2000
            one_call = median_seconds(lambda: client.identify(probes[0]), 50)
        site = variables(home)
        helping = median_seconds(lambda: run_command(site, "--help").check_returncode(), 7)
        alone = median_seconds(
            lambda: run_command(site, "identify", probes[0]).check_returncode(), 7
        )
    return [
        Figure("bulk enrollment of 1,000 LFW photos", enrolling, "CPU ms a photo", at_most=20),
        Figure("identifying 2,000 photos in one call", identifying, "CPU ms a photo"),
        Figure("OpenCV's detector and embedder on them", _opencv(probes[:200]), "CPU ms a photo"),
        Figure("one Identify call", 1000 * one_call, "ms"),
        Figure("stillwatch --help", helping, "s", at_most=0.3),
        Figure("stillwatch identify, one photo", alone, "s", at_most=2),
    ]


def _opencv(paths):
    peer = OpenCvLoop(real_models(), np.zeros((1000, 128), np.float32))

    def identify():
        for path in paths:
            image = cv2.imread(str(path))
            for face in peer.detect(image):
                peer.listed @ peer.embed(peer.recognizer.alignCrop(image, face))

    return cpu_milliseconds(identify, 1) / len(paths)
