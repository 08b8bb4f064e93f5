"""Reading the frames that are worth searching from a video, a stream or an archive of photos."""

import tarfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.limits import MOST_FRAME_PIXELS, MOST_PHOTO_BYTES
from stillwatch.vision.live import Live
from stillwatch.vision.pace import Pace
from stillwatch.vision.photo import decode_photo
from stillwatch.vision.view import View

SEARCHES_PER_SECOND = 5.0
STREAM_TIMEOUT_SECONDS = 5.0

# Playlists and other formats that name further files are left out, so that an upload cannot make
# the server read anything else.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dhav,h264,hevc,m4v,ivf,obu,"
    "mjpeg,mpjpeg,jpeg_pipe,gif,yuv4mpegpipe"
)
STREAM_OPTIONS = {
    "protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls,http,https",
    "format_whitelist": f"{CONTAINERS},rtsp",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    # Frames that come while FFmpeg studies the stream are searched late.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}


@dataclass(frozen=True)
class Frame:
    index: int
    """From 0, counting the frames that were skipped."""
    seconds: float
    """Since the first frame."""
    image: Image


class Video:
    """A file, an open binary stream, or the address of a live camera. Iterate over it once."""

    def __init__(
        self, source: Path | IO[bytes] | str, searches_per_second: float = SEARCHES_PER_SECOND
    ) -> None:
        """Pass `math.inf` to get every frame."""
        self._pace = Pace(searches_per_second)
        self.frames_read = 0
        self.started = time.monotonic()
        """For a live stream, the time at which its frames' `seconds` were 0."""
        self.live: Live | None = None
        self.damage = ""
        """Why some of the video could not be read, if that is so."""
        try:
            if isinstance(source, str):
                self._container = av.open(
                    source, options=STREAM_OPTIONS, timeout=STREAM_TIMEOUT_SECONDS
                )
            else:
                file = str(source.absolute()) if isinstance(source, Path) else source
                options = {"format_whitelist": CONTAINERS}
                self._container = av.open(file, "r", options=options, metadata_errors="replace")
        except av.FFmpegError as error:
            # The exception's own text holds the address, password included.
            cause = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
            raise InvalidInputError(
                f"the stream cannot be opened: {cause}"
                if isinstance(source, str)
                else "the file is not a video in a known format, or is cut short before its index"
            ) from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise InvalidInputError("the file has no video that can be decoded")
        if stream.width * stream.height > MOST_FRAME_PIXELS:
            self.close()
            raise TooLargeError(f"the video is {stream.width}x{stream.height}; the limit is 8K")
        self._stream = stream
        # One thread spends the least CPU on a frame; cameras and uploads run side by side.
        stream.codec_context.thread_count = 1
        self.rate = float(stream.average_rate or stream.guessed_rate or 25)
        seconds = (self._container.duration or 0) / av.time_base
        self.length = stream.frames or round(seconds * self.rate)
        """In frames; 0 when unknown."""
        if isinstance(source, str) and not seconds:
            self.go_live(View())

    def go_live(self, view: View) -> Live:
        """Keep up with the clock, dropping frames if need be. An endless stream does so unasked."""
        self.live = Live(self._container, self._stream, self._pace, view)
        return self.live

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Generator[Frame, None, None]:
        converter = VideoReformatter()
        with closing(self._watch(self.live) if self.live else self._play()) as frames:
            for index, seconds, frame in frames:
                image = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
                upright = np.rot90(image, round(frame.rotation / 90))
                yield Frame(index, seconds, np.ascontiguousarray(upright))
        if not self.frames_read:
            raise InvalidInputError("the video has no frame that can be decoded")

    def _watch(self, live: Live) -> Generator[tuple[int, float, av.VideoFrame], None, None]:
        for arrival, frame in live:
            self.frames_read = live.feed.received
            # The API counts frames in 32 bits, which last two years.
            yield arrival.index % 2**31, arrival.seconds - self.started, frame
        self.damage = live.feed.failure
        if live.dropped and not self.damage:
            self.damage = f"{live.dropped} frames were dropped to keep up with the stream"

    def _play(self) -> Generator[tuple[int, float, av.VideoFrame], None, None]:
        seconds, previous = 0.0, None
        try:
            for frame in self._decode():
                if self.frames_read:
                    # Clocks jump where recordings were joined, and raw streams have none.
                    step = 0 if frame.time is None or previous is None else frame.time - previous
                    seconds += step if step > 0 else 1 / self.rate
                previous = frame.time
                self.frames_read += 1
                if self._pace.is_due(seconds):
                    yield self.frames_read - 1, seconds, frame
        finally:
            self.close()

    def _decode(self) -> Iterator[av.VideoFrame]:
        packets = 0
        try:
            for packet in self._container.demux(self._stream):
                packets += 1
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    self.damage = "some frames are damaged and were skipped"
        except av.FFmpegError as error:
            self.damage = f"reading stopped at frame {self.frames_read}: {error.strerror}"
        if packets < 0.98 * self._stream.frames:
            self.damage = f"the video is cut short at frame {self.frames_read} of {self.length}"


class PhotoSequence:
    """An uncompressed tar archive of photos, read as the frames of a video."""

    def __init__(
        self, archive: IO[bytes], rate: float, searches_per_second: float = SEARCHES_PER_SECOND
    ) -> None:
        self._archive = archive
        self._pace = Pace(searches_per_second)
        self.rate = rate
        self.frames_read = 0
        self.length = 0
        self.damage = ""

    def __iter__(self) -> Generator[Frame, None, None]:
        try:
            with tarfile.open(fileobj=self._archive, mode="r:") as archive:
                for member in archive:
                    if not member.isfile() or member.size > MOST_PHOTO_BYTES:
                        continue
                    index, self.frames_read = self.frames_read, self.frames_read + 1
                    if self._pace.is_due(index / self.rate):
                        try:
                            self._archive.seek(member.offset_data)
                            image = decode_photo(self._archive.read(member.size))
                        except InvalidInputError as error:
                            self.damage = f"{member.name} was skipped: {error}"
                            continue
                        yield Frame(index, index / self.rate, image)
        except tarfile.TarError as error:
            raise InvalidInputError(f"the frames are not a plain tar archive: {error}") from None
