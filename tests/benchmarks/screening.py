"""The main job: CPU time per frame of the crowd clip and of others, with 1,015 people listed."""

import math
import os
import subprocess
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np
import psutil

from tests.benchmarks.figures import Figure, cpu_milliseconds
from tests.benchmarks.forms import FORMS
from tests.benchmarks.peers import OnnxRuntimeLoop, OpenCvLoop, decode_alone, frames_of
from tests.support import crowd
from tests.support.resources import datasets_folder, real_models
from tests.support.sites import embedded, on_nats, screened, variables
from tools.processes import STILLWATCH

ROUNDS, OTHERS_ROUNDS = 7, 3


def run():
    data = datasets_folder()
    clip = data / "chokepoint/crowd.mp4"
    frames = decode_alone(clip)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        with embedded(home) as client:
            crowd.enroll_all(client, crowd.fillers(data) | crowd.half_of_stills(data, 0))
        opencv, runtime, decoding, ours, plain, cluster = _time_crowd(home, clip, frames)
        others = list(_time_others(home, data, clip))
        short, long = (_peak_megabytes(home, _looped(clip, n, scratch)) for n in (1, 10))
    return [
        Figure("decoding alone", decoding, "ms a frame"),
        Figure("OpenCV's loop, every frame", opencv, "ms a frame"),
        Figure("that loop on ONNX Runtime, 5 frames a second", runtime, "ms a frame"),
        Figure("Stillwatch, embedded", ours, "ms a frame"),
        Figure("Stillwatch, embedded, without bf16", plain, "ms a frame"),
        Figure("Stillwatch, on NATS, all processes", cluster, "ms a frame"),
        Figure("faster than OpenCV's loop", opencv / ours, "times", at_least=40),
        Figure("the same, without bf16", opencv / plain, "times"),
        Figure("faster than ONNX Runtime's loop", runtime / ours, "times", at_least=3),
        Figure("over decoding alone", ours / decoding, "times", at_most=1.5),
        Figure("NATS over embedded", cluster / ours, "times", at_most=1.2),
        Figure("peak memory of `screen`", short, "MB"),
        Figure("on a clip ten times as long", long / short, "times", at_most=1.1),
        *others,
    ]


def _time_crowd(home, clip, frames):
    """Rounds take turns, so that a slow moment of the machine hits all alike.

    OpenCV's loop goes through the clip once, a stretch in each round. The rest are medians.
    """
    rounds, opencv, runtime = [], _warm(OpenCvLoop), _warm(OnnxRuntimeLoop)
    images, stretch, usual = frames_of(clip, opencv.every), math.ceil(frames / ROUNDS), 0
    with (
        embedded(home) as fast,
        embedded(home, precision="f32") as plain,
        on_nats(home) as (remote, cluster),
    ):
        others = [psutil.Process(each.popen.pid) for each in cluster.processes.values()]
        screenings = [_screening(each, clip) for each in (fast, plain, remote)]
        for work in 2 * screenings:
            work()
        *works, on_cluster = (
            lambda: runtime.screen(frames_of(clip, runtime.every)),
            lambda: decode_alone(clip),
            *screenings,
        )
        for _ in range(ROUNDS):
            usual += cpu_milliseconds(lambda: opencv.screen(islice(images, stretch)), 1)
            times = [cpu_milliseconds(work, 1) for work in works]
            before = _cpu_seconds(others)
            on_cluster()
            rounds.append([*times, 1000 * (_cpu_seconds(others) - before)])
    return np.array([usual, *np.median(rounds, axis=0)]) / frames


def _time_others(home, data, crowd_clip):
    """Larger frames, other codecs, and quieter scenes in which nobody is listed."""
    clips = [(form.name, form.render(crowd_clip), 3) for form in FORMS]
    clips += [(path.name, path, 0) for path in sorted((data / "clips").glob("*.mp4"))]
    with embedded(home) as client:
        for name, clip, min_alerts in clips:
            frames = decode_alone(clip)
            works = partial(decode_alone, clip), _screening(client, clip, min_alerts)
            rounds = [[cpu_milliseconds(w, 1) for w in works] for _ in range(OTHERS_ROUNDS + 1)]
            decoding, ours = np.median(rounds[1:], axis=0) / frames
            yield Figure(f"{name}: decoding alone", decoding, "ms a frame")
            yield Figure(f"{name}: Stillwatch", ours, "ms a frame")


def _screening(client, clip, min_alerts=12):
    def work():
        alerts, _ = screened(client, clip)
        assert len(alerts) >= min_alerts, "a screening that finds nobody proves no speed"

    return work


def _cpu_seconds(others):
    return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in others)


def _warm(kind):
    # Searching the list takes the same time whatever it holds.
    peer = kind(real_models(), np.zeros((1015, 128), np.float32))
    peer.detect(np.zeros((600, 800, 3), np.uint8))
    peer.embed(np.zeros((112, 112, 3), np.uint8))
    return peer


def _looped(clip, times, folder):
    target = Path(folder, f"{times}.mp4")
    with av.open(str(target), "w") as copy:
        for turn in range(times):
            with av.open(str(clip)) as source:
                stream = source.streams.video[0]
                written = copy.streams[0] if turn else copy.add_stream_from_template(stream)
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = written
                        copy.mux(packet)
    return target


def _peak_megabytes(home, clip):
    command = [STILLWATCH, "screen", clip]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables(home), **quiet) as process:
        # The kernel's own figure for a child would start from this process's size.
        watched, peak = psutil.Process(process.pid), 0
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    return peak / 1e6
