"""Leaving frames undecoded changes nothing but the time taken."""

import io
import math

import av
import numpy as np
import pytest

from stillwatch.vision.media.decoding import FileDecoder
from stillwatch.vision.media.pace import Pace
from stillwatch.vision.media.video import Video
from tests.support.rtsp import record
from tests.support.scenes import scene
from tests.support.videos import encoded

PYRAMID = {"x264-params": "bframes=3:b-adapt=0:b-pyramid=normal:keyint=24:open-gop=1"}
X265 = "log-level=none:pools=none:b-adapt=0:keyint=24"
LAYERS = {"x265-params": f"{X265}:temporal-layers=3"}
FORMS = [
    ("mp4", "libx264", PYRAMID, True),
    ("mp4", "libx264", {"x264-params": "bframes=16:b-adapt=0:b-pyramid=none"}, True),
    ("mp4", "libx264", {"x264-params": "bframes=0"}, False),
    ("mp4", "libx264", {"x264-params": "bframes=3:b-adapt=0:interlaced=1"}, False),
    ("matroska", "libx264", PYRAMID, True),
    ("flv", "libx264", PYRAMID, True),
    ("avi", "libx264", PYRAMID, False),
    ("h264", "libx264", PYRAMID, False),
    ("mp4", "libx265", {"x265-params": X265}, True),
    ("mp4", "libx265", LAYERS, False),
    ("avi", "mjpeg", {}, True),
    ("mjpeg", "mjpeg", {}, True),
]


@pytest.fixture(scope="module")
def images(orl):
    return [scene((192, 128), (orl["s05"][0], 50, 10 + 2 * step, 20)) for step in range(59)]


@pytest.fixture
def decoded(monkeypatch):
    """Gathers the frames that come out of the decoder."""
    frames, decode = [], FileDecoder._decode

    def watched(self, packet):
        frames.extend(new := decode(self, packet))
        return new

    monkeypatch.setattr(FileDecoder, "_decode", watched)
    return frames


def written(images, container, codec, options, **more):
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    return encoded(
        images,
        container,
        codec,
        pixels=pixels,
        prepare=lambda s: s.codec_context.options.update(options),
        **more,
    )


def remuxed(data, container, edit):
    """`edit` takes the packets, and gives those to write."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", container) as output:
        stream = output.add_stream_from_template(source.streams[0])
        for packet in edit([each for each in source.demux() if each.size]):
            packet.stream = stream
            output.mux(packet)
    return file.getvalue()


def plainly(data):
    with av.open(io.BytesIO(data)) as container:
        return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def due_in(data, per_second):
    pace = Pace(per_second)
    return [each.index for each in Video(io.BytesIO(data), math.inf) if pace.is_due(each.seconds)]


def searched_rightly(data, per_second):
    """The numbers of the frames given, each of which is that frame of a plain decoding."""
    video, plain = Video(io.BytesIO(data), per_second), plainly(data)
    frames = list(video)
    assert (video.frames_read, video.damage) == (len(plain), "")
    assert all(np.array_equal(frame.image, plain[frame.index]) for frame in frames)
    return [frame.index for frame in frames]


@pytest.mark.parametrize(("container", "codec", "options", "saves"), FORMS)
@pytest.mark.parametrize("per_second", [2, 5])
def test_the_same_frames_are_searched_as_if_all_were_decoded(
    images, decoded, container, codec, options, saves, per_second
):
    data = written(images, container, codec, options)
    due = due_in(data, per_second)
    decoded.clear()
    assert searched_rightly(data, per_second) == due
    assert len(decoded) < 0.75 * len(images) if saves else len(decoded) == len(images)


@pytest.mark.parametrize("seed", range(3))
def test_so_they_are_at_a_variable_rate(images, seed):
    times = np.random.default_rng(seed).choice([0.02, 0.04, 0.3], len(images)).cumsum().round(2)
    data = written(images, "mp4", "libx264", PYRAMID, times=list(times))
    assert searched_rightly(data, 5) == due_in(data, 5)


@pytest.mark.parametrize(("container", "lead"), [("mp4", 0), ("matroska", 0), ("matroska", 4)])
@pytest.mark.parametrize(("codec", "options"), [FORMS[0][1:3], ("libx265", {"x265-params": X265})])
def test_a_clip_cut_from_a_longer_one_is_numbered_from_its_first_whole_frame(
    images, container, codec, options, lead
):
    def cut(packets):
        second = [index for index, each in enumerate(packets) if each.is_keyframe][1]
        return packets[second - lead :]

    data = remuxed(written(images, "mp4", codec, options), container, cut)
    assert searched_rightly(data, 5) == due_in(data, 5)


def test_frames_stamped_in_the_order_stored_keep_their_numbers(images):
    def restamped(packets):
        for packet in packets:
            packet.pts = packet.dts = packet.dts + 2 * packet.duration
            yield packet

    data = remuxed(written(images, "mp4", "libx264", PYRAMID), "mp4", restamped)
    assert len(searched_rightly(data, 5)) >= 19


@pytest.mark.parametrize("per_second", [5, math.inf])
def test_a_ruined_frame_keeps_its_number_and_the_next_is_searched_for_it(images, per_second):
    def ruined(packets):
        packets[9].update(bytes(packets[9].size))
        return packets

    data = written(images, "mov", "mjpeg", {})
    video, plain = Video(io.BytesIO(remuxed(data, "mov", ruined)), per_second), plainly(data)
    frames = {frame.index: frame.image for frame in video}
    assert frames.keys() & {9, 10} == {10}
    assert all(np.array_equal(image, plain[index]) for index, image in frames.items())
    assert "damaged" in video.damage


def test_a_brief_walker_in_a_long_still_video_is_seen(orl, tmp_path):
    """Noise hides him from the packets' sizes, and both keyframes show the empty scene."""
    noise = np.random.default_rng(0).integers(0, 12, (7, 120, 160, 1), np.uint8)

    def picture(index):
        walker = [(orl["s05"][1], 24, 5 * (index - 303), 40)] * (303 <= index < 311)
        return scene((160, 120), *walker) + noise[index % 7]

    clip = record(tmp_path / "corridor.mp4", map(picture, range(400)), 10, bf=3)
    assert [each.index for each in Video(clip) if each.image.max() > 130] == [304, 306, 308, 310]


def test_whole_seconds_are_exact(images):
    """What is done every 2 s would else be done a search late."""
    frames = Video(io.BytesIO(encoded(images)), 1)
    assert [each.seconds for each in frames] == [0, 1, 2, 3]
