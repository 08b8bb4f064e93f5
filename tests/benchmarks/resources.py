"""Each service's CPU and memory, which size the pods in deploy/kubernetes."""

import re
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import psycopg
from PIL import Image

from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest
from tests.benchmarks.figures import Figure
from tests.support.crowd import enroll_all, fillers, half_of_stills
from tests.support.postgres import Postgres
from tests.support.resources import datasets_folder
from tests.support.rtsp import CameraServer
from tests.support.sites import on_nats

CAMERAS = 4
CALIBRATION_FACES = 500
LARGE_PHOTO = (12_000, 9_000)


def cpu_seconds(process):
    total = 0
    for each in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def processes_of(cluster):
    return {name: psutil.Process(each.popen.pid) for name, each in cluster.processes.items()}


def watching(data, home):
    """1,012 people are listed, and each camera plays the crowd clip at its own offset."""
    with Postgres() as postgres, closing(CameraServer()) as server:
        url = postgres.new_database()
        with on_nats(home, shards=1, database_url=url) as (client, cluster):
            processes = processes_of(cluster)
            with psycopg.connect(url) as connection:
                processes["postgres"] = psutil.Process(connection.info.backend_pid).parent()
            enroll_all(client, fillers(data) | half_of_stills(data, 0))
            for number in range(CAMERAS):
                name, start = f"door-{number}", time.time() - 7 * number
                playing = server.play(name, data / "chokepoint/crowd.mp4", start)
                client.put_camera(Camera(camera_id=name, address=playing.address))
            time.sleep(8)
            before = {name: cpu_seconds(each) for name, each in processes.items()}
            time.sleep(seconds := float(playing.frames / playing.rate))
            assert {alert.camera for alert in client.alerts()} == {
                c.camera_id for c in client.cameras()
            }
            for name, each in processes.items():
                cores = (cpu_seconds(each) - before[name]) / seconds
                yield Figure(f"{name}, {CAMERAS} busy cameras", cores, "cores")
                held = sum(p.memory_full_info().pss for p in (each, *each.children()))
                resident = held if name == "postgres" else each.memory_info().rss
                yield Figure(f"{name}, {CAMERAS} busy cameras", resident / 2**20, "MiB")


def at_the_peak(data, home):
    """A very large photo, then the calibration of the two recognizers that take most memory."""
    with on_nats(home, shards=1) as (client, cluster):
        stills = half_of_stills(data, 0)
        enroll_all(client, stills)
        Image.open(next(iter(stills.values()))).resize(LARGE_PHOTO).save(
            large := home / "large.jpg"
        )
        client.identify(large)
        paths = fillers(data, CALIBRATION_FACES).values()
        list(
            client.add_calibration_photos(
                AddCalibrationPhotosRequest(photo=p.read_bytes()) for p in paths
            )
        )
        for recognizer in ("gabor", "esvm"):
            assert list(client.rebuild(recognizer))[-1].done
        for name, each in processes_of(cluster).items():
            yield Figure(f"{name}, at its peak", peak_megabytes(each), "MiB")


def run():
    data = datasets_folder()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        return [*watching(data, Path(first)), *at_the_peak(data, Path(second))]
