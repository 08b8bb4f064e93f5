"""Cameras for tests: clips played in real time through real servers on loopback."""

import json
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av

from tools.processes import Process, free_port
from tools.programs import program

CLOCK = Fraction(1, 90_000)


def record(path, images, rate, keyframe_seconds=2, **options):
    """A clip as a camera sends it: keyframes at a fixed interval, and no frame out of order."""
    fixed = {"g": round(keyframe_seconds * rate), "sc_threshold": 0, "bf": 0, "threads": 1}
    options = {"preset": "veryfast", **fixed, **options}
    index_first = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=index_first) as clip:
        stream = clip.add_stream("libx264", rate, {k: str(v) for k, v in options.items()})
        for index, image in enumerate(images):
            if not index:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        clip.mux(stream.encode())
    return path


@contextmanager
def web_server(folder):
    """Gives the address of a folder's files. `/moved/PATH` redirects to `file:///PATH`."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.startswith("/moved/"):
                self.send_response(302)
                self.send_header("Location", f"file://{self.path.removeprefix('/moved')}")
                self.end_headers()
            else:
                with suppress(ConnectionError):
                    super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class CameraServer:
    """mediamtx. With a `password`, it admits only the reader `viewer`."""

    def __init__(self, password=""):
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory(prefix="stillwatch-rtsp-")
        self._playing = []
        reader = {"user": "viewer", "pass": password} if password else {"user": "any"}
        others = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "writeQueueSize": 4096,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
            **dict.fromkeys(others, False),
        }
        self._settings = Path(self._folder.name, "mediamtx.yml")
        self._settings.write_text(json.dumps(settings))
        self.start()

    def start(self):
        """Again, after it was killed. What was playing comes back by itself."""
        self.process = Process([program("mediamtx"), str(self._settings)])
        self.process.wait_for("[RTSP]")

    def play(self, name, clip, start=None):
        """Loop the clip, as if it had begun at the time `start`."""
        playing = Playing(f"rtsp://127.0.0.1:{self.port}/{name}", clip, start or time.time())
        self._playing.append(playing)
        assert playing.connected.wait(20), "".join(self.process.lines)
        return playing

    def close(self):
        for playing in self._playing:
            playing.stop()
        self.process.stop()
        self._folder.cleanup()


class Playing:
    """One camera. Like a real one, it does not wait while nobody can receive it."""

    def __init__(self, address, clip, start):
        self.address, self.start = address, start
        self._source = av.open(str(clip))
        self._stream = self._source.streams.video[0]
        self._packets = [
            (bytes(each), (each.pts - each.dts) * each.time_base, each.is_keyframe)
            for each in self._source.demux(self._stream)
            if each.size
        ]
        self.rate, self.frames = self._stream.average_rate, len(self._packets)
        self.connected, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def time_of(self, loop, frame):
        """When a frame is sent, in seconds since 1970. Both count from 0."""
        return self.start + float((loop * self.frames + frame) / self.rate)

    def stop(self):
        self._stopped.set()

    def _run(self):
        options = {"rtsp_transport": "tcp", "timeout": "3000000"}
        with self._source:
            while not self._stopped.is_set():
                with suppress(av.FFmpegError), av.open(self.address, "w", "rtsp", options) as out:
                    self._send(out)
                self._stopped.wait(0.2)

    def _send(self, out):
        stream = out.add_stream_from_template(self._stream)
        out.start_encoding()
        self.connected.set()
        number = first = max(int((time.time() - self.start) * self.rate), 0)
        while not self._stopped.wait(self.time_of(0, number) - time.time()):
            data, delay, is_keyframe = self._packets[number % self.frames]
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, CLOCK, is_keyframe
            packet.dts = round((number - first) / self.rate / CLOCK)
            packet.pts = packet.dts + round(delay / CLOCK)
            # Frames that a frozen server has kept waiting are lost.
            if time.time() - self.time_of(0, number) < 1:
                out.mux(packet)
            number += 1
