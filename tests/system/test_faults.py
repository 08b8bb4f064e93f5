"""One drill of every fault in turn, under live cameras and clients; then what must have held."""

import os
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM
from typing import NamedTuple

import pytest

from stillwatch.client import Client
from stillwatch.errors import UnavailableError
from stillwatch.runtime import SERVICES
from stillwatch.v1.cameras_pb2 import CAMERA_STATE_WATCHING, Camera
from tests.support.crowd import enroll_all, fillers, half_of_stills, true_boxes
from tests.support.nodes import NODES, Nodes, wait_until
from tests.support.postgres import Postgres
from tests.support.rtsp import CameraServer
from tests.support.traffic import Traffic

pytestmark = pytest.mark.system

CAMERAS = int(os.environ.get("DRILL_CAMERAS", 2))
"""Two leave two slow cores the room to work off an outage's faces without dropping frames."""


class Walk(NamedTuple):
    camera: str
    person: str
    start: float
    end: float


class Drill:
    def __init__(self, nodes, postgres, server, client):
        self.nodes, self.postgres, self.server, self.client = nodes, postgres, server, client
        self.faults = {}
        """When each began, and when all was well again."""
        self.blind = []
        """From when nobody read a camera, or its extractor died, to when it was read again."""
        self.resumed_after = {}
        self.lost_faces = 0

    def run(self, traffic):
        self.traffic, nodes = traffic, self.nodes
        self.settle()
        self.began = time.time()
        for service in SERVICES:
            names = nodes.named("classifier-0" if service == "classifier" else service)
            with self.fault(f"kill {service}", blinding=service == "extractor"):
                nodes.end(SIGKILL, *names)
                nodes.start(*names)
        with self.fault("freeze a shard"):
            self.freeze_a_shard()
        with self.fault("restart NATS"):
            names = nodes.named("nats")
            nodes.end(SIGKILL, *names)
            nodes.start(*names)
        with self.fault("lose a node", blinding=True):
            nodes.end(SIGKILL, "nats-0", *NODES[0])
        with self.fault("regain the node"):
            nodes.start("nats-0", *NODES[0])
        with self.fault("stop PostgreSQL"):
            self.postgres.stop()
            stopped = time.time()
            time.sleep(30)
            self.outage = stopped, time.time()
            self.postgres.start()
        with self.fault("kill the cameras' server", blinding=True) as mended:
            self.server.process.popen.kill()
            time.sleep(2)
            self.server.start()
            mended()
        with self.fault("freeze the cameras' server", blinding=True) as mended:
            self.server.process.popen.send_signal(SIGSTOP)
            time.sleep(8)
            self.server.process.popen.send_signal(SIGCONT)
            mended()
        with self.fault("reshard"):
            old = nodes.named("classifier")
            nodes.start(*(f"classifier-{index}/3" for index in range(3)))
            wait_until(lambda: self.client.status().shards == 3, "the new layout")
            assert set(nodes.end(SIGTERM, *old)) == {0}
        with self.fault("switch generation"):
            assert list(self.client.rebuild())[-1].generation.number == 2
        self.ended = time.time()
        # Whoever is in view now has yet to finish their walk.
        time.sleep(6)
        self.settle()

    def freeze_a_shard(self):
        first, second = self.nodes.named("classifier-1")
        self.nodes.signal(SIGSTOP, first)
        wait_until(self.answers_steadily(time.time()), "the other replica to take over")
        self.nodes.signal(SIGSTOP, second)
        frozen = time.time()
        calls = self.traffic.calls
        wait_until(lambda: any(call.failure and call.end > frozen for call in calls), "a refusal")
        self.nodes.signal(SIGCONT, first, second)

    def answers_steadily(self, since):
        def check():
            last = [call for call in self.traffic.calls if call.start > since][-12:]
            return len(last) == 12 and all(not c.failure and c.end - c.start < 3 for c in last)

        return check

    @contextmanager
    def fault(self, name, blinding=False):
        """A camera's time to resume counts from the fault, or from a call of what is given."""
        marks = [time.time()]
        yield lambda: marks.append(time.time())
        resumed = self.settle()
        self.faults[name] = marks[0], time.time()
        if blinding:
            self.blind.append((marks[0], resumed))
            self.resumed_after[name] = resumed - marks[-1]
        print(f"{name}: {time.time() - marks[0]:.1f} s", self.resumed_after.get(name, ""))

    def settle(self):
        """Wait until all is well. Returns a time by which every camera had new frames."""
        now, resumed = time.time(), {}

        def every_camera(holds):
            try:
                cameras = self.client.cameras()
            except UnavailableError:
                return False
            self.lost_faces = max(self.lost_faces, sum(each.status.lost_faces for each in cameras))
            return sum(map(holds, cameras)) == CAMERAS

        def is_live(camera):
            last_frame = camera.status.last_frame_time.ToMilliseconds() / 1000
            if last_frame > now and camera.status.state == CAMERA_STATE_WATCHING:
                resumed.setdefault(camera.camera_id, last_frame)
            return camera.camera_id in resumed

        wait_until(lambda: every_camera(is_live), "the cameras")
        wait_until(lambda: self.traffic.answered > now, "an identification")
        wait_until(
            lambda: every_camera(lambda it: it.status.waiting_faces < 20), "the waiting faces"
        )
        return max(resumed.values())


@pytest.fixture(scope="module")
def drill(data, tmp_path_factory):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        server = stack.enter_context(closing(CameraServer()))
        nodes = Nodes(tmp_path_factory.mktemp("unused"), postgres.new_database())
        stack.callback(nodes.close)
        nodes.start_all()
        client = stack.enter_context(Client(nodes.address))
        assert not enroll_all(client, half_of_stills(data, 0) | half_of_stills(data, 1))
        playing = {}
        for name in (f"door-{number}" for number in range(CAMERAS)):
            start = time.time() - 27 * len(playing) / CAMERAS
            playing[name] = server.play(name, data / "chokepoint/crowd.mp4", start)
            client.put_camera(Camera(camera_id=name, address=playing[name].address))

        drill = Drill(nodes, postgres, server, client)
        with closing(Traffic(nodes.address, fillers(data))) as traffic:
            drill.run(traffic)
            drill.alerts = list(client.alerts())[::-1]
            wait_until(lambda: len(traffic.watched) >= len(drill.alerts), "the watcher", 20)
        drill.people = {person.person_id for person in client.people()}
    drill.walks = alerts_by_walk(drill, playing, true_boxes(data))
    return drill


def alerts_by_walk(drill, playing, boxes):
    """For each walk during the drill, its alerts."""
    walks = {
        Walk(name, person, camera.time_of(loop, min(frames)), camera.time_of(loop, max(frames))): []
        for name, camera in playing.items()
        for person, frames in boxes.items()
        for loop in range(30)
    }
    for walk, found in walks.items():
        found += (
            alert
            for alert in drill.alerts
            if (alert.camera, alert.person_id) == walk[:2]
            and walk.start - 4 < alert.seen_time.ToMilliseconds() / 1000 < walk.end + 4
        )
    return {walk: found for walk, found in walks.items() if drill.began < walk.start < drill.ended}


def share_alerted(walks):
    assert len(walks) >= 12 * CAMERAS
    return sum(map(bool, walks.values())) / len(walks)


def test_no_acknowledged_enrollment_is_lost(drill):
    assert len(drill.traffic.enrolled) > 40
    assert set(drill.traffic.enrolled) <= drill.people


def test_no_answer_leaves_a_shard_out(drill):
    assert drill.traffic.unnamed == []
    assert drill.traffic.failures(*drill.faults["freeze a shard"])


def test_the_watcher_hears_each_alert_once_and_none_is_lost_afterwards(drill):
    assert drill.traffic.watched[: len(drill.alerts)] == drill.alerts


def test_no_walk_is_alerted_twice(drill):
    assert {walk: found for walk, found in drill.walks.items() if len(found) > 1} == {}


def test_walks_are_alerted_unless_nobody_read_the_camera(drill):
    seen = {
        walk: found
        for walk, found in drill.walks.items()
        if not any(walk.end > start - 2 and walk.start < end for start, end in drill.blind)
    }
    missed = Counter(
        name
        for name, (start, end) in drill.faults.items()
        for walk, found in seen.items()
        if not found and start <= walk.end < end
    )
    print(f"{share_alerted(seen):.1%} of {len(seen)} walks alerted; missed: {dict(missed)}")
    assert share_alerted(seen) >= 0.95, missed
    assert drill.lost_faces == 0


def test_walks_during_the_database_outage_are_alerted_after_it(drill):
    start, end = drill.outage
    during = {
        walk: found for walk, found in drill.walks.items() if start < walk.start - 1 < end - 9
    }
    print(f"{share_alerted(during):.1%} of {len(during)} walks during the outage alerted")
    assert share_alerted(during) >= 0.9
    alerts = [alert for found in during.values() for alert in found]
    assert min(alert.create_time.ToMilliseconds() / 1000 for alert in alerts) > end


def test_cameras_resume_within_15_seconds(drill):
    assert len(drill.resumed_after) == 4
    assert max(drill.resumed_after.values()) <= 15, drill.resumed_after


@pytest.mark.parametrize("change", ["reshard", "switch generation"])
def test_a_planned_change_fails_no_call(drill, change):
    assert drill.traffic.failures(*drill.faults[change]) == []


def test_no_service_meets_an_error_that_it_did_not_expect(drill):
    processes = [*drill.nodes.ended, *drill.nodes.processes.values()]
    assert [line for each in processes for line in each.lines if "Traceback" in line] == []
