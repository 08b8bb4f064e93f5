import io
import math
import random
import struct
from fractions import Fraction

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.vision.media import video as reading
from stillwatch.vision.media.video import Video
from tests.support.photos import damaged
from tests.support.scenes import scene
from tests.support.videos import BOMBS, encoded, sound_only, with_frames_of

FORMS = [
    ("mp4", "libx264", "yuv420p"),
    ("mp4", "libx265", "yuv420p"),
    ("mov", "libx265", "yuv420p10le"),
    ("matroska", "libx264", "yuv444p"),
    ("webm", "libvpx-vp9", "yuv420p"),
    ("avi", "mjpeg", "yuvj422p"),
    ("avi", "mpeg4", "yuv420p"),
    ("avi", "libx264", "yuv420p"),
    ("mjpeg", "mjpeg", "yuvj420p"),
    ("mpegts", "libx264", "yuv420p"),
    ("mpeg", "mpeg2video", "yuv420p"),
    ("flv", "libx264", "yuv420p"),
    ("asf", "wmv2", "yuv420p"),
    ("h264", "libx264", "yuv420p"),
    ("hevc", "libx265", "yuv420p"),
]


@pytest.fixture(scope="module")
def images(orl):
    return [scene((192, 128), (orl["s05"][0], 50, 10 + 2 * step, 20)) for step in range(45)]


def read(data, per_second=math.inf):
    video = Video(io.BytesIO(data), per_second)
    return list(video), video.damage


def difference(frame, image):
    return np.abs(frame.image.astype(int) - image).mean()


@pytest.mark.parametrize(("container", "codec", "pixels"), FORMS)
def test_every_form_gives_the_same_frames_and_survives_damage(images, container, codec, pixels):
    data = encoded(images[:12], container, codec, pixels=pixels)
    frames, damage = read(data)
    assert ([frame.index for frame in frames], damage) == (list(range(12)), "")
    assert max(map(difference, frames, images[:12], strict=True)) < 4
    assert 0.4 < frames[-1].seconds < 0.8
    rng = random.Random(0)
    for _ in range(20):
        try:
            frames, _ = read(damaged(data, rng))
        except InvalidInputError, TooLargeError:
            continue
        assert all(frame.image.shape[2] == 3 and 0 <= frame.seconds < math.inf for frame in frames)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_turned_or_mirrored_video_comes_as_a_player_shows_it(images, turns, mirrored):
    stored = np.rot90(np.fliplr(images[0]) if mirrored else images[0], -turns)
    data = encoded([stored], prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored))
    assert difference(read(data)[0][0], images[0]) < 4


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "h264"])
@pytest.mark.parametrize(("across", "down"), [(2, 1), (1, 2)])
def test_pixels_that_are_not_square_are_stretched(images, container, across, down):
    def mark(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(across, down)

    data = encoded([images[0][::down, ::across]] * 3, container, prepare=mark)
    assert difference(read(data)[0][0], images[0]) < 4


@pytest.mark.parametrize(
    ("container", "codec"), [("mp4", "libx264"), ("matroska", "libx265"), ("avi", "mpeg4")]
)
def test_a_variable_rate_keeps_its_times_and_is_searched_by_them(images, container, codec):
    times = [0, 0.04, 0.08, 0.12, 1, 1.04, 4, 4.5]
    frames, damage = read(encoded(images[:8], container, codec, times=times), per_second=5)
    assert ([frame.index for frame in frames], damage) == ([0, 4, 6, 7], "")
    assert [frame.seconds for frame in frames] == pytest.approx([0, 1, 4, 4.5], abs=0.05)


@pytest.mark.parametrize("container", ["mpegts", "h264"])
def test_joined_recordings_of_two_sizes_keep_their_sizes_and_their_order(images, container):
    small = [image[::2, ::2] for image in images[:5]]
    frames, _ = read(encoded(small, container) + encoded(images[:5], container))
    assert [frame.image.shape[1] for frame in frames] == [96] * 5 + [192] * 5
    assert all(np.diff([frame.seconds for frame in frames]) > 0)


@pytest.mark.parametrize(
    ("container", "muxing"), [("mp4", {"movflags": "faststart"}), ("matroska", {}), ("avi", {})]
)
def test_a_video_that_is_cut_short_gives_what_it_has_and_says_so(images, container, muxing):
    data = encoded(images, container, "mjpeg", pixels="yuvj420p", **muxing)
    frames, damage = read(data[: len(data) // 2])
    assert 15 < len(frames) < 30
    assert f"cut short at frame {len(frames)} of 45" in damage


def test_faults_name_their_cause(images):
    for data, cause in [
        (encoded(images)[:2000], "cut short before its index"),
        (sound_only("mp4"), "only sound"),
        (sound_only("matroska"), "only sound"),
        (b"<html>" * 99, "not a video"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            read(data)


@pytest.mark.parametrize(("container", "codec"), BOMBS)
@pytest.mark.parametrize("side", [16_000, 40_000])
def test_a_small_file_of_huge_frames_is_refused(side, container, codec):
    with pytest.raises((TooLargeError, InvalidInputError), match=r"8K|not a video"):
        read(with_frames_of(side, container, codec))


def test_a_video_that_is_too_long_is_refused_whether_it_says_so_or_not(images, monkeypatch):
    data = encoded(images[:2], "matroska")
    at = data.index(b"\x44\x89\x88") + 3
    with pytest.raises(TooLargeError, match="7 days"):
        Video(io.BytesIO(data[:at] + struct.pack(">d", 8 * 86_400_000) + data[at + 8 :]))
    monkeypatch.setattr(reading, "MAX_VIDEO_FRAMES", 10)
    with pytest.raises(TooLargeError, match="10 frames"):
        Video(io.BytesIO(encoded(images)))
    with pytest.raises(TooLargeError, match="10 frames"):
        read(encoded(images, "h264"))
