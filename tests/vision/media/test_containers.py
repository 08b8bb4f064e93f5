"""What a video or an address can make the server reach. All that is here was made by the test."""

import io
import os
import socket
import struct
import threading
import traceback
from contextlib import suppress

import av
import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.vision.media import containers
from stillwatch.vision.media.video import Video
from tests.support.photos import saved
from tests.support.rtsp import web_server
from tests.support.scripted_camera import scripted_camera
from tests.support.videos import encoded

IMAGES = [np.full((64, 64, 3), 128, np.uint8)] * 10


class Bait:
    """A file and a port that tell whether anything has opened them."""

    def __init__(self, folder):
        self.file, self.touched = folder / "secret.ts", False
        os.mkfifo(self.file)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.port = self._listener.getsockname()[1]
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()

    def _watch(self):
        # Whoever opens either waits for this thread, so nothing is missed.
        while not self._stop.wait(0.002):
            with suppress(OSError):
                writer = os.open(self.file, os.O_WRONLY | os.O_NONBLOCK)
                self.touched = True
                os.close(writer)
            with suppress(OSError), self._listener.accept()[0]:
                self.touched = True

    def close(self):
        self._stop.set()
        self._thread.join()
        self._listener.close()


@pytest.fixture
def bait(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bait = Bait(tmp_path)
    yield bait
    bait.close()


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def reference_movie(target):
    """A QuickTime file whose frames are said to lie in another, beside it."""
    data = encoded(IMAGES, "mov")
    path = f"v:{target.name}".encode().ljust(12, b"\0")
    names = b"\1v".ljust(28, b"\0") + bytes(12) + bytes(64) + bytes(16)
    alias = bytes(4) + bytes(10) + names + struct.pack(">HH", 1, 1) + bytes(16)
    alias += struct.pack(">HH", 2, len(path) + 2) + path[:2] + b"d:" + path[2:] + b"\xff\xff\0\0"
    entry, at = box(b"alis", alias), data.index(b"dref") + 12
    grown = bytearray(data[:at] + entry + data[at + 12 :])
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        start = data.rindex(parent, 0, at) - 4
        size = struct.unpack_from(">I", data, start)[0]
        struct.pack_into(">I", grown, start, size + len(entry) - 12)
    return bytes(grown)


def hls(target):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n".encode()


def dash(target):
    return (
        '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>'
        '<AdaptationSet mimeType="video/mp4"><Representation id="1" bandwidth="1">'
        f"<BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>"
    ).encode()


def sdp(control):
    return (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=x\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
        f"m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:{control}\r\n"
    ).encode()


def naming_files(bait):
    return {
        "a.m3u8": hls(f"file://{bait.file}"),
        "b.m3u8": hls(bait.file),
        "a.ffconcat": f"ffconcat version 1.0\nfile {bait.file.name}\n".encode(),
        "a.mpd": dash(f"file://{bait.file}"),
        "a.sdp": sdp(f"file://{bait.file}"),
        "a.mov": reference_movie(bait.file),
    }


def naming_ports(bait):
    address = f"http://127.0.0.1:{bait.port}/a.ts"
    return {
        "c.m3u8": hls(address),
        "b.mpd": dash(address),
        "b.ffconcat": f"ffconcat version 1.0\nfile {address}\n".encode(),
    }


@pytest.mark.parametrize("name", ["a.m3u8", "c.m3u8", "a.ffconcat", "a.mov"])
def test_the_bait_is_taken_where_nothing_guards_it(bait, tmp_path, name):
    (tmp_path / name).write_bytes((naming_files(bait) | naming_ports(bait))[name])
    options = {"protocol_whitelist": "file,http,tcp", "enable_drefs": "1"}
    with suppress(av.FFmpegError):
        av.open(str(tmp_path / name), options=options, timeout=2).close()
    assert bait.touched


def test_a_playlist_reaches_no_file_and_no_port_however_it_comes(bait, tmp_path):
    with web_server(tmp_path) as address:
        for name, data in (naming_files(bait) | naming_ports(bait)).items():
            (tmp_path / name).write_bytes(data)
            for source in (io.BytesIO(data), tmp_path / name, f"{address}/{name}"):
                with pytest.raises(InvalidInputError):
                    list(Video(source))
                assert not bait.touched, (name, source)


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
@pytest.mark.parametrize("form", ["file://{}", "file:{}", "concat:{}", "async:file:{}"])
def test_a_camera_cannot_send_the_server_to_a_file(bait, scheme, form, monkeypatch):
    monkeypatch.setattr(containers, "STREAM_TIMEOUT_SECONDS", 1)
    target = form.format(bait.file)
    # A redirect without a host would be followed to whatever FFmpeg makes of the rest.
    redirects = [lambda _: ("302 Found", f"Location: {target}\r\n", b"")] * (scheme == "http")

    def describe(method):
        if method == "SETUP":
            return "404 Not Found", "", b""
        return "200 OK", f"Content-Base: {target}\r\n", sdp(target) * (method != "OPTIONS")

    for reply in [*redirects, describe]:
        with scripted_camera(reply) as port, pytest.raises(InvalidInputError):
            list(Video(f"{scheme}://127.0.0.1:{port}/live"))
    assert not bait.touched


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
@pytest.mark.parametrize("status", ["401 Unauthorized", "404 Not Found", "500 Oops", "200 OK"])
def test_no_failure_gives_the_password_away(scheme, status, capfd, caplog):
    secret = "hunter" + "2"
    with scripted_camera(lambda _: (status, "", f"no such page: {secret}".encode())) as port:
        address = f"{scheme}://admin:{secret}@127.0.0.1:{port}/pw={secret}?pwd={secret}"
        with pytest.raises(InvalidInputError, match=r"cannot be opened|no video") as refusal:
            Video(address)
    assert refusal.value.__context__ is None
    told = [*traceback.format_exception(refusal.value), *capfd.readouterr(), caplog.text]
    assert secret not in "".join(told)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_camera_that_sends_jpegs_over_http_is_read(scheme):
    jpeg = saved(IMAGES[0], "JPEG")
    part = b"--part\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    kind = "Content-Type: multipart/x-mixed-replace;boundary=part\r\n"
    reply = "200 OK", kind, (part + jpeg + b"\r\n") * 30
    with scripted_camera(lambda _: reply, tls=scheme == "https") as port:
        frames = list(Video(f"{scheme}://127.0.0.1:{port}/video"))
    assert np.array_equal(frames[0].image, IMAGES[0])


def test_an_rtsps_camera_is_reached_with_the_certificate_that_it_came_with():
    camera = scripted_camera(lambda _: ("401 Unauthorized", "", b""), tls=True)
    with camera as port, pytest.raises(InvalidInputError, match="401 Unauthorized"):
        Video(f"rtsps://127.0.0.1:{port}/live")


def test_a_title_that_is_not_utf_8_does_no_harm():
    data = encoded(IMAGES, "matroska", prepare=lambda stream: stream.metadata.update(title="Cafe"))
    assert b"Cafe" in data
    video = Video(io.BytesIO(data.replace(b"Cafe", "Café".encode("cp1252"))))
    assert list(video)
    assert (video.frames_read, video.damage) == (len(IMAGES), "")
