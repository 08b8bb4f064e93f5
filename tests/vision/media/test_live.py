"""The live reader, on clips that arrive as a camera's would."""

import time

import av
import numpy as np
import pytest

from stillwatch.vision.face import Box
from stillwatch.vision.media import feed
from stillwatch.vision.media.feed import ReceivedPacket
from stillwatch.vision.media.live import LiveDecoder
from stillwatch.vision.media.pace import Pace
from stillwatch.vision.media.region_of_interest import RegionOfInterest
from stillwatch.vision.media.video import Video
from tests.support.rtsp import record
from tests.support.scenes import scene

RATE, SIZE = 10, (320, 240)
CONSTANT_SIZE = {
    "b": 400_000,
    "maxrate": 400_000,
    "bufsize": 40_000,
    "x264-params": "nal-hrd=vbr:filler=1",
}


class Replay:
    """A feed on which a clip's packets arrive on time, without the wait."""

    dropped = cpu_seconds = 0

    def __init__(self, container):
        self._packets = enumerate(each for each in container.demux(video=0) if each.size)
        self._pace, self._start = Pace(5), time.monotonic()

    def take(self):
        batch = []
        for index, packet in self._packets:
            seconds = self._start + index / RATE
            batch.append(
                ReceivedPacket(packet, index, seconds, seconds, self._pace.is_due(seconds))
            )
            if batch[-1].due:
                break
        return batch

    def start(self):
        pass

    stop = start


@pytest.fixture
def corridor(orl, tmp_path):
    """Makes 12 seconds in which someone is in view during the given frames."""

    def make(walk=range(0), **options):
        def picture(index):
            return scene(
                SIZE, *([(orl["s05"][1], 50, 3 * (index - walk.start), 60)] * (index in walk))
            )

        return record(tmp_path / "corridor.mp4", map(picture, range(120)), RATE, **options)

    return make


def shown(clip, view=RegionOfInterest()):  # noqa: B008
    """For each picture: its frame, whether it shows someone, and the frames received by then."""
    with av.open(str(clip)) as container:
        live = LiveDecoder(container, container.streams.video[0], Pace(5), view)
        live.feed, received = Replay(container), []
        take = live.feed.take
        live.feed.take = lambda: received.extend(batch := take()) or batch
        return [
            (arrival.index, frame.to_ndarray(format="gray").max() > 120, received[-1].index)
            for arrival, frame in live
        ]


def test_a_still_scene_is_decoded_at_its_keyframes_only(corridor):
    frames = [index for index, _, _ in shown(corridor())]
    assert [index for index in frames if 20 <= index <= 100] == [20, 40, 60, 80, 100]


@pytest.mark.parametrize("reordered", [0, 2])
def test_someone_who_passes_between_two_keyframes_is_seen_at_once(corridor, reordered):
    seen = [each for each in shown(corridor(range(63, 75), bf=reordered)) if each[1]]
    assert len(seen) == 6
    assert all(received - index <= 2 for index, _, received in seen)


def test_where_packets_tell_nothing_the_next_keyframe_brings_back_the_whole_walk(corridor):
    pictures = shown(corridor(range(63, 95), keyframe_seconds=1, **CONSTANT_SIZE))
    seen = [(index, received) for index, someone, received in pictures if someone]
    assert [index for index, _ in seen] == list(range(64, 95, 2))
    assert seen[0] == (64, 70)
    assert [index for index, _, _ in pictures] == sorted({index for index, _, _ in pictures})


def test_where_packets_tell_nothing_someone_between_two_keyframes_is_not_missed(corridor):
    pictures = shown(corridor(range(63, 75), **CONSTANT_SIZE))
    assert [index for index, someone, _ in pictures if someone] == list(range(64, 75, 2))


def test_with_keyframes_far_apart_everything_is_decoded(corridor):
    assert len(shown(corridor(keyframe_seconds=4))) == 60


@pytest.mark.parametrize(("rotation", "wakes"), [(0, False), (180, True)])
def test_only_the_region_has_to_be_still(corridor, rotation, wakes):
    right = RegionOfInterest(rotation, Box(0.7, 0, 0.3, 1))
    clip = corridor(range(63, 95), keyframe_seconds=1, **CONSTANT_SIZE)
    assert (74 in [index for index, _, _ in shown(clip, right)]) == wakes


def test_a_slow_reader_drops_frames_counts_them_and_does_not_fall_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "STALE_SECONDS", 0.2)
    noise = np.random.default_rng(0).integers(0, 255, (75, 48, 64, 3), np.uint8)
    video = Video(record(tmp_path / "busy.mp4", noise, 30, keyframe_seconds=0.3), 15)
    live, searched = video.go_live(RegionOfInterest()), []
    for frame in video:
        searched.append(frame.index)
        time.sleep(0.3)
    # Searching every frame that was due would take 37 pictures.
    assert len(searched) < 20
    assert searched[-1] >= 55
    assert live.feed.received == 75
    assert live.dropped >= 30
    assert video.damage == f"{live.dropped} frames were dropped to keep up with the stream"
