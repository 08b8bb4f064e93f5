"""Reading the frames that are worth searching from a video or a stream."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import VideoReformatter

from stillwatch.arrays import Image
from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.limits import MAX_VIDEO_DAYS, MAX_VIDEO_FRAMES
from stillwatch.vision.media.containers import check_frame_size, open_video
from stillwatch.vision.media.decoding import FileDecoder, Packet
from stillwatch.vision.media.live import LiveDecoder
from stillwatch.vision.media.pace import Pace
from stillwatch.vision.media.region_of_interest import RegionOfInterest

SEARCHES_PER_SECOND = 5.0

MISSING_END_SECONDS = 1.0
"""A file that ends this much sooner than it says is cut short."""

MAX_STRETCH = 3
"""The largest believable aspect ratio of a pixel. A file that claims more is wrong."""

DAMAGED_FRAMES = "some frames are damaged and were skipped"


@dataclass(frozen=True)
class Frame:
    index: int
    """The frame's number from 0, counting the frames that were skipped."""
    seconds: float
    """The time since the first frame."""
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
        self.live: LiveDecoder | None = None
        self.damage = ""
        """Why some of the video could not be read, if that is so."""
        self._packets_read, self._end_timestamp, self._read_error = 0, 0, ""
        self._container, stream = open_video(source)
        self._stream, self._decoder = stream, stream.codec_context
        self._pixel_aspect = stream.sample_aspect_ratio
        self.rate = float(stream.average_rate or stream.guessed_rate or 25)
        seconds = max(self._container.duration or 0, 0) / av.time_base
        self.length = max(stream.frames, 0) or round(seconds * self.rate)
        """The number of frames, or 0 if that is unknown."""
        if seconds > MAX_VIDEO_DAYS * 86_400 or stream.frames > MAX_VIDEO_FRAMES:
            self.close()
            raise _too_long()
        self.length = min(self.length, MAX_VIDEO_FRAMES)
        if isinstance(source, str) and not seconds:
            self.go_live(RegionOfInterest())

    def go_live(self, roi: RegionOfInterest) -> LiveDecoder:
        """Read in real time, dropping frames if need be. An endless stream does so by default."""
        self.live = LiveDecoder(self._container, self._stream, self._pace, roi)
        return self.live

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Generator[Frame]:
        converter = VideoReformatter()
        with closing(self._live_frames(self.live) if self.live else self._file_frames()) as frames:
            for index, seconds, frame in frames:
                try:
                    # No variable holds the image, so that its memory can be reused for the next.
                    yield Frame(index, seconds, self._as_shown(frame, converter))
                except av.FFmpegError:
                    self.damage = DAMAGED_FRAMES
        if not self.frames_read:
            raise InvalidInputError(
                "the video has no frame that can be decoded: they are damaged, or larger than 8K"
            )

    def _as_shown(self, frame: av.VideoFrame, converter: VideoReformatter) -> Image:
        """As a player shows it: with square pixels, and turned or mirrored as the file says."""
        check_frame_size(frame.width, frame.height)
        aspect = self._pixel_aspect or self._decoder.sample_aspect_ratio or 1
        stretch = aspect if 1 / MAX_STRETCH <= aspect <= MAX_STRETCH else 1
        width, height = round(frame.width * max(stretch, 1)), round(frame.height / min(stretch, 1))
        image = converter.reformat(frame, width, height, "bgr24", threads=1).to_ndarray()
        # `frame.side_data` would make a reference cycle, which keeps the frame's memory in use.
        if matrix := SideDataContainer(frame).get("DISPLAYMATRIX"):  # type: ignore[call-arg]
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            if abs(b) > abs(a):
                image, a, d = image.swapaxes(0, 1), c, b
            image = image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        return np.ascontiguousarray(image, np.uint8)

    def _live_frames(self, live: LiveDecoder) -> Generator[tuple[int, float, av.VideoFrame]]:
        for arrival, frame in live:
            self.frames_read = live.feed.received
            # The API counts frames in 32 bits, which last two years.
            yield arrival.index % 2**31, arrival.seconds - self.started, frame
        self.damage = live.feed.failure
        if live.dropped and not self.damage:
            self.damage = f"{live.dropped} frames were dropped to keep up with the stream"

    def _file_frames(self) -> Generator[tuple[int, float, av.VideoFrame]]:
        decoder = FileDecoder(self._stream, self.rate, self._pace)
        clock = decoder.clock
        try:
            for frame in decoder.due_frames(self._packets()):
                self.frames_read = clock.frames
                yield clock.frames - 1, clock.seconds, frame
            self.frames_read = clock.frames
            if self._is_cut_short():
                self.damage = f"the video is cut short at frame {clock.frames} of {self.length}"
            elif self._read_error:
                self.damage = f"reading stopped at frame {clock.frames}: {self._read_error}"
            elif decoder.damaged:
                self.damage = DAMAGED_FRAMES
        finally:
            self.close()

    def _packets(self) -> Iterator[Packet]:
        try:
            for packet in self._container.demux(self._stream):
                self._packets_read += 1
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                self._end_timestamp = max(self._end_timestamp, end)
                # The last packet is an empty one, which flushes the decoder.
                if self._packets_read > MAX_VIDEO_FRAMES + 1:
                    raise _too_long()
                yield packet
        except av.FFmpegError as error:
            self._read_error = str(error.strerror)

    def _is_cut_short(self) -> bool:
        stream = self._stream
        end_seconds = float(self._end_timestamp * (stream.time_base or 0))
        if self._container.format.name == "avi":
            # An AVI's frame count includes the frames that the recorder left out.
            return end_seconds < stream.frames / self.rate - MISSING_END_SECONDS
        if stream.frames:
            return self._packets_read < 0.98 * stream.frames
        # Matroska states no count. Its own duration may be the sound's, which can be longer.
        stated = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", ""))
        if not stated:
            return False
        hours, minutes, seconds = map(float, stated.groups())
        return end_seconds < 3600 * hours + 60 * minutes + seconds - MISSING_END_SECONDS


def _too_long() -> TooLargeError:
    return TooLargeError(
        f"the video is over the limit of {MAX_VIDEO_DAYS} days or {MAX_VIDEO_FRAMES:,} frames"
    )
