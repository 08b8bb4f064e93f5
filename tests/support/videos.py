"""Writing video files in the forms that people bring, and in some that nobody should."""

import io
from fractions import Fraction
from tempfile import NamedTemporaryFile

import av
import numpy as np

from tests.support.photos import declaring

OPTIONS = {
    "libx264": {"preset": "ultrafast", "crf": "18", "threads": "1", "bf": "2"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:crf=18:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}
BOMBS = [
    ("gif", "gif"),
    ("y4m", "rawvideo"),
    *[(container, "mjpeg") for container in ("avi", "mjpeg", "matroska")],
    *[(container, "h264") for container in ("mp4", "h264", "flv", "mpegts", "mpeg")],
]
"""What `with_frames_of` can write."""


def encoded(
    images,
    container="mp4",
    codec="libx264",
    *,
    pixels="yuv420p",
    times=None,
    prepare=None,
    **muxing,
):
    """A file's bytes, at 15 frames a second or at the given seconds. `prepare` gets the stream."""
    # A real file, since moving an MP4's index to its start opens it again.
    with NamedTemporaryFile() as file:
        with av.open(file.name, "w", container, container_options=muxing) as output:
            stream = output.add_stream(
                codec, 15 if codec != "mpeg2video" else 25, OPTIONS.get(codec)
            )
            encoder = stream.codec_context
            encoder.height, encoder.width = images[0].shape[:2]
            encoder.pix_fmt, encoder.bit_rate = pixels, 0 if codec.startswith("libx") else 3 * 10**6
            if times:
                encoder.time_base = Fraction(1, 1000)
            if prepare:
                prepare(stream)
            for index, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
                if times:
                    frame.pts, frame.time_base = round(times[index] * 1000), Fraction(1, 1000)
                output.mux(stream.encode(frame))
            output.mux(stream.encode())
        return file.read()


def sound_only(container="mp4"):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def with_frames_of(side, container, codec):
    """A small file whose frames claim to be that wide and tall, whatever its container says."""
    if codec == "gif":
        return declaring("GIF", side, side).replace(b"@\0B\0", side.to_bytes(2, "little") * 2, 1)
    if codec == "rawvideo":
        return f"YUV4MPEG2 W{side} H{side} F25:1 C420\nFRAME\n".encode() + bytes(999)
    images = [np.zeros((64, 64, 3), np.uint8)] * 5
    if codec == "mjpeg":
        data, size = encoded(images, container, codec, pixels="yuvj420p"), b"\x08\0@\0@\x03"
        return data.replace(size, b"\x08" + side.to_bytes(2) * 2 + b"\x03")
    plain, file = encoded(images[:1], "h264") * 5, io.BytesIO()
    with av.open(io.BytesIO(plain)) as source, av.open(file, "w", container) as output:
        stream = output.add_stream_from_template(source.streams[0])
        start, end = plain.index(b"\0\0\1\x67"), plain.index(b"\0\0\0\1\x68")
        old, new = plain[start:end], _sequence_parameters(side)
        stream.codec_context.extradata = stream.codec_context.extradata.replace(old, new)
        for index, each in enumerate(bytes(p) for p in source.demux() if p.size):
            packet = av.Packet(each.replace(old, new))
            packet.stream, packet.time_base = stream, Fraction(1, 15)
            packet.pts = packet.dts = index
            packet.is_keyframe = not index
            output.mux(packet)
    return file.getvalue()


def _sequence_parameters(side):
    """H.264's, for the baseline profile (ITU-T H.264, 7.3.2.1.1)."""

    def golomb(value):
        return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)

    blocks = golomb(side // 16 - 1)
    bits = "".join(map(golomb, (0, 0, 2, 1))) + "0" + 2 * blocks + "1100" + "1"
    bits += "0" * (-len(bits) % 8)
    return b"\0\0\1\x67\x42\xc0\x3e" + int(bits, 2).to_bytes(len(bits) // 8)
