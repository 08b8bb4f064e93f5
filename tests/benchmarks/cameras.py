"""Live cameras on mediamtx, through NATS, PostgreSQL and the services as separate processes.

It takes about 12 minutes. CAMERA_SECONDS shortens the long run, and CAMERA_PARTS chooses among
long, kinds, most, extractors and many.
"""

import math
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
import psutil

from stillwatch.v1.cameras_pb2 import CAMERA_STATE_WATCHING, Camera
from stillwatch.vision.media.video import Video
from tests.benchmarks.figures import Figure
from tests.support import crowd
from tests.support.nodes import wait_until
from tests.support.postgres import Postgres
from tests.support.resources import datasets_folder
from tests.support.rtsp import CameraServer, record
from tests.support.sites import on_nats
from tests.support.walks import Watcher, outcome
from tools.samples import CACHE

CAMERAS = 8
LOOP_SECONDS = 806 / 30
STILL_FRAMES = 7
"""At the start of the crowd clip, nobody is in view and the light has not yet changed."""


def run():
    data = datasets_folder()
    parts = os.environ.get("CAMERA_PARTS", "long,kinds,most,extractors,many").split(",")
    clips = _clips(data / "chokepoint/crowd.mp4")
    with (
        tempfile.TemporaryDirectory() as home,
        Postgres() as postgres,
        closing(CameraServer()) as server,
        on_nats(home, database_url=postgres.new_database()) as (client, cluster),
    ):
        stills = crowd.half_of_stills(data, 0) | crowd.half_of_stills(data, 1)
        crowd.enroll_all(client, crowd.fillers(data) | stills)
        site = Site(client, cluster, postgres, server, clips, crowd.true_boxes(data))
        figures = []
        for part in parts:
            for figure in getattr(site, part)():
                print(f"{figure.name}: {figure.value:.4g} {figure.unit}", file=sys.stderr)
                figures.append(figure)
        return figures


@dataclass
class Span:
    """What was measured over some seconds."""

    start: float
    end: float
    cores: Counter
    """By service."""
    statuses: list
    """A list of every camera's, for each sample."""
    megabytes: list

    @property
    def lags(self):
        return [max(status.lag_seconds for status in sample) for sample in self.statuses]

    @property
    def dropped(self):
        first, last = (sum(s.dropped_frames for s in self.statuses[at]) for at in (0, -1))
        return last - first


class Site:
    def __init__(self, client, cluster, postgres, server, clips, boxes):
        self.client, self.cluster, self.server = client, cluster, server
        self.clips, self.boxes = clips, boxes
        self.watcher, self.cameras, self.names = Watcher(client), {}, count()
        self.postgres = _listener(postgres.port)
        self.at_rest = self.measure(6).cores

    def long(self):
        self.show("crowd", CAMERAS)
        span = self.measure(float(os.environ.get("CAMERA_SECONDS", 300)))
        walks, fifth = self.walks(span), len(span.lags) // 5
        growth = statistics.median(span.lags[-fifth:]) - statistics.median(span.lags[:fifth])
        memory = max(span.megabytes[-fifth:]) / max(span.megabytes[: 2 * fifth])
        prompt = np.mean(np.array(walks.delays) <= 0.5)
        return [
            Figure(f"walks past {CAMERAS} cameras", len(walks.alerts), "walks"),
            Figure("alerted, once each", 100 * walks.once, "%", at_least=98),
            Figure("alerted twice", walks.repeated, "walks", at_most=0),
            Figure("alerts where that person was not", len(walks.misplaced), "alerts"),
            Figure("within 0.5 s of the deciding frame", 100 * prompt, "%", at_least=95),
            Figure("median delay", statistics.median(walks.delays), "s"),
            Figure("95th percentile", np.percentile(walks.delays, 95), "s"),
            Figure("longest lag", max(span.lags), "s"),
            Figure("lag, last fifth less first", growth, "s", at_most=0.05),
            Figure("dropped", span.dropped, "frames"),
            Figure("memory of all services", max(span.megabytes), "MB"),
            Figure("memory, last fifth over first two", memory, "times", at_most=1.03),
            *(
                Figure(f"a busy camera's {service}", self.cost(span, service), "cores")
                for service in sorted(span.cores)
            ),
        ]

    def kinds(self):
        costs = {}
        for kind, number, seconds in [
            ("crowd", 4, LOOP_SECONDS),
            ("idle", 8, 12),
            ("idle-long", 8, 10),
            ("1080p", 2, LOOP_SECONDS),
            ("1080p-idle", 4, 12),
        ]:
            self.show(kind, number)
            costs[kind] = self.cost(self.measure(seconds))
        return [
            *(Figure(f"a camera, in all: {kind}", cost, "cores") for kind, cost in costs.items()),
            *(
                Figure(f"{kind} over busy", costs[kind] / costs["crowd"], "times", at_most=0.5)
                for kind in ("idle", "idle-long")
            ),
        ]

    def most(self):
        """Beyond those of `long`, cameras hold if they drop no frame and alert on 98% of walks."""
        held = CAMERAS
        for number in count(CAMERAS + 1):
            self.show("crowd", number)
            span = self.measure(LOOP_SECONDS)
            if span.dropped or self.walks(span).once < 0.98:
                break
            held = number
        return [
            Figure("the most busy cameras that hold", held, "cameras"),
            Figure(f"with {number}: dropped", span.dropped, "frames"),
            Figure(f"with {number}: longest lag", max(span.lags), "s"),
            Figure(f"with {number}: alerted once", 100 * self.walks(span).once, "%"),
        ]

    def extractors(self):
        self.show("crowd", CAMERAS)
        one = self.cost(self.measure(LOOP_SECONDS))
        self.add_extractors()
        wait_until(lambda: len(self.spread()) == 4, "the cameras to spread")
        # A camera that has moved runs in both places for a while, and a new process starts cold.
        time.sleep(10)
        four = self.cost(self.measure(LOOP_SECONDS))
        return [
            Figure("a camera, on one extractor", one, "cores"),
            Figure("on four, over that", four / one, "times", at_most=1.15),
        ]

    def many(self):
        self.add_extractors()
        self.show("slow", 200)
        span = self.measure(45)
        holders = [[status.extractor for status in sample] for sample in span.statuses]
        moved = sum(len(set(history)) > 1 for history in zip(*holders, strict=True))
        spread = self.spread().values()
        return [
            Figure("200 idle cameras: extractors", len(spread), "extractors", at_least=4),
            Figure("most less fewest on one", max(spread) - min(spread), "cameras", at_most=2),
            Figure("moved", moved, "cameras", at_most=0),
            Figure("each, in all", self.cost(span), "cores"),
            Figure("each, in the registry", self.cost(span, "registry", "postgres"), "cores"),
            Figure("memory of all services", max(span.megabytes), "MB"),
        ]

    def add_extractors(self):
        names = {f"extractor-{n}" for n in (2, 3, 4)} - set(self.cluster.processes)
        for process in [self.cluster.start(name) for name in names]:
            process.ready()

    def spread(self):
        return Counter(camera.status.extractor for camera in self.client.cameras())

    def show(self, kind, number):
        """Replace the cameras. Beyond eight they share streams, to spare the cores."""
        for playing in self.cameras.values():
            playing.stop()
        run, streams = next(self.names), min(number, CAMERAS)
        starts = [time.time() - LOOP_SECONDS * index / streams for index in range(streams)]
        played = [self.server.play(f"{run}-{n}", self.clips[kind], t) for n, t in enumerate(starts)]
        self.cameras = {f"{run}-{index}": played[index % streams] for index in range(number)}
        cameras = [Camera(camera_id=k, address=v.address) for k, v in self.cameras.items()]
        self.client.apply_cameras(cameras, prune=True)
        wait_until(
            lambda: all(c.status.state == CAMERA_STATE_WATCHING for c in self.client.cameras()),
            "the cameras",
        )
        time.sleep(4)

    def measure(self, seconds):
        start, before, statuses, megabytes = time.time(), self.cpu_seconds(), [], []
        while (left := start + seconds - time.time()) > 0:
            statuses.append([camera.status for camera in self.client.cameras()])
            services = [each for name, each in self.processes() if name != "postgres"]
            megabytes.append(sum(each.memory_info().rss for each in services) / 1e6)
            time.sleep(min(left, 3))
        end, spent = time.time(), self.cpu_seconds() - before
        cores = Counter({name: each / (end - start) for name, each in spent.items()})
        return Span(start, end, cores, statuses, megabytes)

    def cost(self, span, *services):
        """In cores a camera, beyond what a site with none takes."""
        extra = (span.cores[name] - self.at_rest[name] for name in services or span.cores)
        return sum(extra) / len(self.cameras)

    def walks(self, span):
        time.sleep(max(span.end + 3 - time.time(), 0))
        return outcome(self.watcher.heard, self.cameras, self.boxes, span.start, span.end)

    def processes(self):
        for name, process in self.cluster.processes.items():
            yield name.partition("-")[0], psutil.Process(process.popen.pid)
        yield from (("postgres", each) for each in [self.postgres, *self.postgres.children()])

    def cpu_seconds(self):
        spent = Counter()
        for name, process in self.processes():
            spent[name] += sum(process.cpu_times()[:4])
        return spent


def _listener(port):
    sockets = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
    return psutil.Process(next(each.pid for each in sockets if each.laddr.port == port))


def _clips(crowd_clip):
    """The crowd clip's own pictures, sensor noise included, as other cameras would send them."""

    def pictures(frames=None):
        return (frame.image for frame in islice(Video(crowd_clip, math.inf), frames))

    def empty():
        return random.Random(0).choices(list(pictures(STILL_FRAMES)), k=360)

    def full_hd(images):
        return (cv2.resize(image[:450], (1920, 1080)) for image in images)

    def at_rate(bits):
        return {"b": bits, "maxrate": bits, "bufsize": bits}

    recipes = {
        "idle": lambda path: record(path, empty(), 30, 1, **at_rate(2_800_000)),
        "idle-long": lambda path: record(path, empty(), 30, 2, **at_rate(2_800_000)),
        "slow": lambda path: record(path, empty()[:24], 2),
        "1080p": lambda path: record(path, full_hd(pictures()), 30, **at_rate(4_000_000)),
        "1080p-idle": lambda path: record(path, full_hd(empty()), 30, 1, **at_rate(4_000_000)),
    }
    clips = {kind: CACHE / f"cameras/{kind}.mp4" for kind in recipes}
    for kind, path in clips.items():
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            recipes[kind](Path(path.parent, "unfinished.mp4")).rename(path)
    return clips | {"crowd": crowd_clip}
