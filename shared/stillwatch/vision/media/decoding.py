"""Decoding only those frames of a file that will be searched, and their reference frames.

The frames given, and their numbers, are the same as if every frame were decoded.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain, repeat

import av

from stillwatch.vision.media.containers import check_frame_size
from stillwatch.vision.media.pace import FrameClock, Pace

type Packet = "av.Packet[av.VideoStream]"

MAX_REORDERED = 16
"""How many frames may be stored after one that is shown later."""


class FileDecoder:
    def __init__(self, stream: av.VideoStream, rate: float, pace: Pace) -> None:
        self.clock = FrameClock(rate, float(stream.time_base or 0))
        self.damaged = False
        self._codec = stream.codec_context
        self._pace = pace
        container = stream.container.format.name.split(",")[0]
        # These containers store only decoding times, and FFmpeg guesses presentation times badly.
        self._has_only_dts = container in ("avi", "asf")
        # In these containers a packet is one frame, and has its presentation time.
        self._may_skip = container in ("mov", "matroska", "flv") and _is_skippable(self._codec)
        self._pending: list[int] = []
        """A heap of the timestamps of frames that went into the decoder and have not come out."""

    def due_frames(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        """Yield the frames to search. Meanwhile, `clock` has the number and time of each."""
        decode = self._decode_intra_only if self._codec.codec.intra_only else self._decode_predicted
        for frame in decode(packets):
            if self._pace.is_due(self.clock.count(self._timestamp(frame))):
                yield frame

    def _decode_intra_only(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        """For codecs such as MJPEG, in which no frame depends on another."""
        for packet in packets:
            timestamp = self._timestamp(packet)
            early = packet.size and self._pace.is_early(self.clock.seconds_at(timestamp))
            frames = [] if early else self._decode(packet)
            if not frames and packet.size and self.clock.frames and not packet.is_discard:
                self.clock.count(timestamp)
            yield from frames

    def _decode_predicted(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        previous, reordered = None, False
        for packet, due in _with_lookahead(packets, copy(self.clock), copy(self._pace)):
            reordered |= _is_before(packet.pts, previous)
            previous = packet.pts
            # Some converters stamp frames in the order stored, which says nothing of B-frames.
            stamped = reordered or not self._codec.has_b_frames
            skipping = self._may_skip and stamped and self.clock.frames > 0
            self._codec.skip_frame = "NONREF" if skipping and not due else "DEFAULT"
            if skipping and (timestamp := _shown_at(packet)) is not None:
                heapq.heappush(self._pending, timestamp)
            for frame in self._decode(packet):
                # An interlaced frame's two fields may be two packets.
                if frame.interlaced_frame or _is_before(frame.pts, self.clock.timestamp):
                    self._may_skip = False
                self._count_skipped(-math.inf if frame.pts is None else frame.pts)
                yield frame
        self._count_skipped(math.inf)

    def _count_skipped(self, before: float) -> None:
        """Count the frames that were skipped or lost."""
        while self._pending and self._pending[0] <= before:
            timestamp = heapq.heappop(self._pending)
            if _is_before(self.clock.timestamp, timestamp) and timestamp < before:
                self.clock.count(timestamp)

    def _decode(self, packet: Packet) -> list[av.VideoFrame]:
        try:
            return packet.decode()
        except av.FFmpegError:
            # Later in the file, an oversized frame is most likely damage, and the rest is usable.
            if not self.clock.frames:
                check_frame_size(self._codec.width, self._codec.height)
            self.damaged = True
            return []

    def _timestamp(self, stamped: Packet | av.VideoFrame) -> int | None:
        return stamped.dts if self._has_only_dts else stamped.pts


def _is_skippable(codec: av.VideoCodecContext) -> bool:
    """Whether frames marked as non-reference are truly unused by other frames."""
    if codec.name == "hevc":
        # A higher temporal layer may use them. ISO/IEC 14496-15 puts the number of layers here.
        return int.from_bytes((codec.extradata or b"")[21:22]) >> 3 & 7 == 1
    return codec.name == "h264"


def _is_before(timestamp: int | None, other: int | None) -> bool:
    return timestamp is not None and other is not None and timestamp < other


def _shown_at(packet: Packet) -> int | None:
    return None if packet.is_discard else packet.pts


def _with_lookahead(
    packets: Iterable[Packet], clock: FrameClock, pace: Pace
) -> Iterator[tuple[Packet, bool]]:
    """Each packet, and whether its frame will be due. A wrong guess only delays a search."""
    waiting: deque[Packet | None] = deque()
    timestamps: list[int] = []
    early: set[int] = set()
    first = math.inf
    for newest in chain(packets, repeat(None, MAX_REORDERED)):
        waiting.append(newest)
        if newest is not None and (timestamp := newest.pts) is not None:
            # Of a clip cut from a longer one, nothing before the first keyframe can be shown.
            if newest.is_keyframe:
                first = min(first, timestamp)
            if timestamp >= first and not newest.is_discard:
                heapq.heappush(timestamps, timestamp)
        if len(waiting) > MAX_REORDERED and (packet := waiting.popleft()) is not None:
            shown = _shown_at(packet)
            while shown is not None and timestamps and timestamps[0] <= shown:
                if not pace.is_due(clock.count(timestamp := heapq.heappop(timestamps))):
                    early.add(timestamp)
            yield packet, shown not in early
            early.discard(shown)
