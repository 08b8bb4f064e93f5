"""The latency that `gabor` gains when its 40 channels are spread over two encoder processes."""

import tempfile

import cv2
import numpy as np

from stillwatch.vision.media.photo import decode_photo
from tests.benchmarks.figures import Figure, median_seconds
from tests.support.passers_by import add_passers_by, rebuilt
from tests.support.sites import on_nats
from tools.samples import orl_people


def run():
    orl = orl_people()
    portraits = [decode_photo(paths[1].read_bytes()) for paths in list(orl.values())[:16]]
    grid = np.vstack([np.hstack(portraits[row : row + 4]) for row in range(0, 16, 4)])
    photos = {"1 face": orl["s05"][1], "16 faces": cv2.imencode(".png", grid)[1].tobytes()}
    with tempfile.TemporaryDirectory() as home, on_nats(home, shards=1) as (client, cluster):
        add_passers_by(client, orl)
        rebuilt(client, "gabor")
        for person, paths in list(orl.items())[:8]:
            client.enroll(person, paths[0])
        together = {name: _identify(client, photo) for name, photo in photos.items()}
        cluster.processes.pop("encoder").stop()
        for channels in ("0-19", "20-39"):
            cluster.start(
                f"encoder-{channels}", {"STILLWATCH_CHANNELS": f"gabor.{channels}"}
            ).ready()
        spread = {name: _identify(client, photo) for name, photo in photos.items()}
    figures = []
    for name in photos:
        (one, scores), (two, spread_scores) = together[name], spread[name]
        figures += [
            Figure(f"Identify, {name}, one encoder", one, "ms"),
            Figure(f"Identify, {name}, two encoders", two, "ms"),
            Figure(
                "largest change of a score", np.abs(scores - spread_scores).max(), "", at_most=0
            ),
        ]
    return figures


def _identify(client, photo):
    scores = np.array([face.score for face in client.identify(photo)])
    return 1000 * median_seconds(lambda: client.identify(photo), 31), scores
