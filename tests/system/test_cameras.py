"""Cameras on a real RTSP server, screened by separate processes on NATS."""

import math
import signal
import time
import urllib.request
from collections import Counter
from contextlib import closing

import pytest

from stillwatch.v1.cameras_pb2 import CAMERA_STATE_FAILING, CAMERA_STATE_WATCHING, Camera
from stillwatch.vision.media.video import Video
from tests.support.nodes import wait_until
from tests.support.rtsp import CameraServer, record
from tests.support.sites import on_nats, run_command
from tests.support.walks import Watcher

pytestmark = pytest.mark.system

PASSWORD = "hunter2"
CAMERAS = ("east", "west")


class Site:
    def __init__(self, client, cluster, server, playing):
        self.client, self.cluster, self.server, self.playing = client, cluster, server, playing
        self.address = playing.address.replace("//", f"//viewer:{PASSWORD}@")
        self.watcher = Watcher(client)

    def statuses(self):
        return [self.client.camera(name).status for name in CAMERAS]

    def holders(self):
        return {each.extractor for each in self.statuses() if each.state == CAMERA_STATE_WATCHING}

    def resume(self):
        """Wait for new frames of both cameras, which have to come within 15 seconds."""
        start = time.time()

        def fresh(status):
            seen = status.last_frame_time.ToMicroseconds() / 1e6
            return status.state == CAMERA_STATE_WATCHING and seen > start + 0.5

        wait_until(lambda: all(map(fresh, self.statuses())), "the cameras to resume", 15)

    def walks(self):
        """The alerts of each camera, person and loop."""
        length = self.playing.frames / self.playing.rate
        return Counter(
            (
                a.camera,
                a.person_id,
                (a.seen_time.ToMicroseconds() / 1e6 - self.playing.start) // length,
            )
            for a, _ in self.watcher.heard
        )


@pytest.fixture(scope="module")
def site(orl, clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    loop = record(folder / "loop.mp4", (frame.image for frame in Video(clip, math.inf)), 15, 1)
    with (
        closing(CameraServer(PASSWORD)) as server,
        on_nats(folder / "home", shards=1, visit_gap_seconds=3) as (client, cluster),
    ):
        for person in ("s05", "s06"):
            client.enroll(person, orl[person][0])
        site = Site(client, cluster, server, server.play("door", loop))
        processes = [*cluster.processes.values(), cluster.start("extractor-2")]
        client.apply_cameras(Camera(camera_id=name, address=site.address) for name in CAMERAS)
        wait_until(lambda: len(site.holders()) == 2, "each extractor to take a camera")
        yield site
    assert not [line for each in processes for line in each.lines if PASSWORD in line]


def test_each_walk_raises_one_alert_even_as_a_camera_moves_and_screen_reads_a_stream(site):
    length = site.playing.frames / site.playing.rate
    loop = math.ceil((time.time() - site.playing.start) / length)
    time.sleep(site.playing.time_of(loop, 0) - time.time())
    leaving = site.cluster.processes.pop("extractor-2")
    leaving.popen.terminate()
    screened = next(
        each.alert for each in site.client.screen(site.address) if each.HasField("alert")
    )
    assert screened.person_id in ("s05", "s06")
    assert screened.source == f"rtsp://127.0.0.1:{site.server.port}"
    wanted = {(camera, person, loop) for camera in CAMERAS for person in ("s05", "s06")}
    wait_until(lambda: wanted <= set(site.walks()), "an alert for each walk", 30)
    assert leaving.stop() == 0
    assert set(site.walks().values()) == {1}
    assert len(site.holders()) == 1


def test_status_metrics_and_trials_show_a_camera_but_not_its_password(site):
    refused = Camera(camera_id="refused", address=site.address.replace("viewer", "nobody"))
    site.client.put_camera(refused)
    gateway = {"STILLWATCH_SERVER": site.cluster.processes["gateway"].ready()["grpc"]}
    tried = run_command(gateway, "cameras", "test", "east", "--seconds=2.5", "--json").objects[0]
    assert (tried["width"], tried["height"], tried["codec"]) == (640, 360, "h264")
    assert tried["frame_rate"] == pytest.approx(15, rel=0.4)
    wait_until(lambda: site.client.camera("refused").status.problem, "the refusal")
    listed = run_command(gateway, "cameras", "list").stdout
    assert "401 Unauthorized" in listed
    metrics_address = site.cluster.processes["extractor"].ready()["http"]
    with urllib.request.urlopen(f"http://{metrics_address}/metrics") as response:
        metrics = response.read().decode()
    assert 'stillwatch_camera_up{camera="refused"} 0.0' in metrics
    assert PASSWORD not in listed + metrics
    site.client.remove_camera("refused")


def test_a_peer_takes_over_from_a_killed_extractor(site):
    holders = site.holders()
    site.cluster.start("extractor-3").ready()
    site.cluster.processes["extractor"].popen.kill()
    site.resume()
    assert not site.holders() & holders


def test_cameras_resume_after_their_server_freezes_and_dies(site):
    site.server.process.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(s.state == CAMERA_STATE_FAILING for s in site.statuses()), "a freeze")
    assert all(each.problem and each.reconnects for each in site.statuses())
    site.server.process.popen.kill()
    site.server.process.stop()
    site.server.start()
    site.resume()
