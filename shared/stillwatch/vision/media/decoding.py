"""Decoding a file's frames that are due, and of the others only those that they are built on.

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
from stillwatch.vision.media.pace import Clock, Pace

type Packet = "av.Packet[av.VideoStream]"

MAX_REORDERED = 16
"""How many frames may be stored after one that is shown later."""


class Decoder:
    def __init__(self, stream: av.VideoStream, rate: float, pace: Pace) -> None:
        self.clock = Clock(rate, float(stream.time_base or 0))
        self.damaged = False
        self._codec = stream.codec_context
        self._pace = pace
        container = stream.container.format.name.split(",")[0]
        # These store only when a frame is decoded, and FFmpeg guesses badly when it is shown.
        self._unordered = container in ("avi", "asf")
        # In these a packet is one frame, and says when it is shown.
        self._may_skip = container in ("mov", "matroska", "flv") and _marks_unused(self._codec)
        self._unseen: list[int] = []
        """A heap of the stamps of frames that went into the decoder, and have not come out."""

    def due_frames(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        """As each is given, it is the last that `clock` has counted."""
        whole = self._codec.codec.intra_only
        for frame in self._each_alone(packets) if whole else self._each_on_others(packets):
            if self._pace.is_due(self.clock.count(self._stamp(frame))):
                yield frame

    def _each_alone(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        """Such as MJPEG's."""
        for packet in packets:
            stamp = self._stamp(packet)
            early = packet.size and self._pace.is_early(self.clock.seconds_at(stamp))
            frames = [] if early else self._decode(packet)
            if not frames and packet.size and self.clock.frames and not packet.is_discard:
                self.clock.count(stamp)
            yield from frames

    def _each_on_others(self, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        previous, reordered = None, False
        for packet, due in _foreseen(packets, copy(self.clock), copy(self._pace)):
            reordered |= _is_before(packet.pts, previous)
            previous = packet.pts
            # Some converters stamp frames in the order stored, which says nothing of B-frames.
            stamped = reordered or not self._codec.has_b_frames
            skipping = self._may_skip and stamped and self.clock.frames > 0
            self._codec.skip_frame = "NONREF" if skipping and not due else "DEFAULT"
            if skipping and (stamp := _shown_at(packet)) is not None:
                heapq.heappush(self._unseen, stamp)
            for frame in self._decode(packet):
                # An interlaced frame's two fields may be two packets.
                if frame.interlaced_frame or _is_before(frame.pts, self.clock.stamp):
                    self._may_skip = False
                self._count_unseen(-math.inf if frame.pts is None else frame.pts)
                yield frame
        self._count_unseen(math.inf)

    def _count_unseen(self, before: float) -> None:
        """Count the frames that were skipped or lost."""
        while self._unseen and self._unseen[0] <= before:
            stamp = heapq.heappop(self._unseen)
            if _is_before(self.clock.stamp, stamp) and stamp < before:
                self.clock.count(stamp)

    def _decode(self, packet: Packet) -> list[av.VideoFrame]:
        try:
            return packet.decode()
        except av.FFmpegError:
            # Further on, such a size is most likely damage, and the rest is worth reading.
            if not self.clock.frames:
                check_frame_size(self._codec.width, self._codec.height)
            self.damaged = True
            return []

    def _stamp(self, stamped: Packet | av.VideoFrame) -> int | None:
        return stamped.dts if self._unordered else stamped.pts


def _marks_unused(codec: av.VideoCodecContext) -> bool:
    """Whether a frame that is marked as no reference really is none."""
    if codec.name == "hevc":
        # A higher temporal layer may still use it. ISO/IEC 14496-15 puts their number here.
        return int.from_bytes((codec.extradata or b"")[21:22]) >> 3 & 7 == 1
    return codec.name == "h264"


def _is_before(stamp: int | None, other: int | None) -> bool:
    return stamp is not None and other is not None and stamp < other


def _shown_at(packet: Packet) -> int | None:
    return None if packet.is_discard else packet.pts


def _foreseen(packets: Iterable[Packet], clock: Clock, pace: Pace) -> Iterator[tuple[Packet, bool]]:
    """Each packet, and whether its frame will be due. A wrong guess only delays a search."""
    waiting: deque[Packet | None] = deque()
    stamps: list[int] = []
    early: set[int] = set()
    first = math.inf
    for newest in chain(packets, repeat(None, MAX_REORDERED)):
        waiting.append(newest)
        if newest is not None and (stamp := newest.pts) is not None:
            # Of a clip cut from a longer one, nothing before the first keyframe can be shown.
            if newest.is_keyframe:
                first = min(first, stamp)
            if stamp >= first and not newest.is_discard:
                heapq.heappush(stamps, stamp)
        if len(waiting) > MAX_REORDERED and (packet := waiting.popleft()) is not None:
            shown = _shown_at(packet)
            while shown is not None and stamps and stamps[0] <= shown:
                if not pace.is_due(clock.count(stamp := heapq.heappop(stamps))):
                    early.add(stamp)
            yield packet, shown not in early
            early.discard(shown)
