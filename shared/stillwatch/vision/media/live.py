"""Decoding a live stream, and only its keyframes while nothing moves.

A frame can be decoded only after all those since the last keyframe. So while the scene is still,
their packets are held undecoded. They are discarded if the next keyframe shows the same scene. They
are decoded and searched if it does not, or as soon as packets get larger, which means motion.
"""

import math
import os
import statistics
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from stillwatch.vision.media.containers import DECODER_OPTIONS
from stillwatch.vision.media.feed import PacketFeed, ReceivedPacket
from stillwatch.vision.media.pace import Pace
from stillwatch.vision.media.region_of_interest import RegionOfInterest
from stillwatch.vision.tracks.motion import MotionDetector

WORKERS = min(os.cpu_count() or 1, 8)

MAX_IDLE_SECONDS = 2.4
"""If keyframes are further apart, someone could pass between them, so every frame is decoded."""

MAX_NOISY_IDLE_SECONDS, NOISY_GROWTH_BYTES = 1.1, 150
"""The limit for a stream whose packets must grow by more than these bytes to show motion. Noise or
a constant bit rate can make them so large that a passing person does not stand out."""

MIN_IDLE_SECONDS = 0.45
"""Keyframes are compared at most this often, since some streams have nothing but keyframes."""

GROWTH, GROWTH_BYTES = 0.25, 40
"""Packets show motion if they exceed a still scene's size by this share plus these bytes."""

SETTLING_SECONDS = 1.0
"""Decoding goes on for this long after motion, so that its tracks can end."""

COMPARED_WIDTH = 640

LATE_SECONDS = 0.5
"""When frames are this late, only one in each such interval is searched, in order to catch up."""

UNDECODABLE_SECONDS = 30.0

DecodedFrame = tuple[ReceivedPacket, av.VideoFrame]

# More decoders at once than there are cores would starve the services that judge their faces.
_decoding_slots = threading.Semaphore(WORKERS)


class LiveDecoder:
    """Decodes one live stream. One thread iterates over it, once. Others may read its counters."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, pace: Pace, roi: RegionOfInterest
    ) -> None:
        self.feed = PacketFeed(container, stream, pace)
        self.codec = stream.codec_context.codec.canonical_name
        self.keyframe_seconds = 0.0
        self._decoder, self._keyframe_decoder = _decoder_for(stream), _decoder_for(stream)
        self._intra_only = stream.codec_context.codec.intra_only
        self._activity = _ActivityDetector(roi)
        self._held: list[ReceivedPacket] = []
        """While idle: the last keyframe, and all that has come since."""
        self._keyframe_at = self._compared_at = self._yielded_at = -math.inf
        self._skipped = 0
        self._decoding_seconds = 0.0

    @property
    def idle(self) -> bool:
        return bool(self._held)

    @property
    def dropped(self) -> int:
        """Frames given up so as not to fall behind."""
        return self.feed.dropped + self._skipped

    @property
    def cpu_seconds(self) -> float:
        return self.feed.cpu_seconds + self._decoding_seconds

    def __iter__(self) -> Iterator[DecodedFrame]:
        opened = time.monotonic()
        self.feed.start()
        try:
            while batch := self.feed.take():
                with _decoding_slots:
                    pictures = [picture for each in batch for picture in self._receive(each)]
                yield from pictures
                self._decoding_seconds = time.thread_time()
                if batch[-1].seconds - max(self._yielded_at, opened) > UNDECODABLE_SECONDS:
                    self.feed.failure = "the stream's frames cannot be decoded"
                    return
            yield from self._decode_held()
        finally:
            self.feed.stop()

    def _receive(self, arrival: ReceivedPacket) -> Iterator[DecodedFrame]:
        activity, elapsed = self._activity, arrival.seconds - self._compared_at
        if arrival.packet.is_keyframe:
            if math.isfinite(self._keyframe_at):
                self.keyframe_seconds = arrival.seconds - self._keyframe_at
            self._keyframe_at = arrival.seconds
        if arrival.packet.is_keyframe and elapsed >= MIN_IDLE_SECONDS:
            self._compared_at = arrival.seconds
            frame = self._decode_alone(arrival)
            if frame and activity.is_still(arrival, frame) and activity.may_idle(elapsed):
                self._held, self._yielded_at = [arrival], arrival.seconds
                yield arrival, frame
                return
        elif not activity.shows_motion(arrival) and self._held and activity.may_idle(elapsed):
            self._held.append(arrival)
            return
        yield from self._decode_held()
        late = time.monotonic() - arrival.arrived > LATE_SECONDS
        skipped = arrival.due and late and arrival.seconds - self._yielded_at < LATE_SECONDS
        self._skipped += skipped
        yield from self._decode(arrival, wanted=arrival.due and not skipped)

    def _decode_held(self) -> Iterator[DecodedFrame]:
        held, self._held = self._held, []
        if held:
            self._decoder.flush_buffers()
        for arrival in held:
            yield from self._decode(arrival, wanted=arrival.due)

    def _decode(self, arrival: ReceivedPacket, wanted: bool) -> Iterator[DecodedFrame]:
        if self._intra_only and not wanted:
            return
        # Damaged packets are common on a network, and the next keyframe repairs the picture.
        with suppress(av.FFmpegError):
            frames = self._decoder.decode(arrival.packet)
            if wanted and frames and arrival.seconds > self._yielded_at:
                self._yielded_at = arrival.seconds
                yield arrival, frames[-1]

    def _decode_alone(self, keyframe: ReceivedPacket) -> av.VideoFrame | None:
        decoder, frames = self._keyframe_decoder, []
        with suppress(av.FFmpegError):
            frames = [*decoder.decode(keyframe.packet), *decoder.decode(None)]
        decoder.flush_buffers()
        return frames[0] if frames else None


class _ActivityDetector:
    """Detects motion by comparing keyframes, and by the sizes of the packets between them."""

    def __init__(self, roi: RegionOfInterest) -> None:
        self._roi = roi
        self._motion = MotionDetector()
        self._converter = VideoReformatter()
        self._packets: list[int] = []
        """The packets' sizes since the last frame that was due."""
        self._sizes: deque[float] = deque(maxlen=50)
        """The mean of `_packets` at each frame that was due since the last keyframe."""
        self._still_sizes: deque[float] = deque(maxlen=50)
        self._max_bytes = math.inf
        self._motion_at = -math.inf
        self._max_idle_seconds = MAX_NOISY_IDLE_SECONDS

    def is_still(self, arrival: ReceivedPacket, keyframe: av.VideoFrame) -> bool:
        """Whether nothing has moved since the keyframe before."""
        width = min(COMPARED_WIDTH, keyframe.width)
        height = max(keyframe.height * width // keyframe.width, 1)
        small = self._converter.reformat(
            keyframe, width, height, "bgr24", interpolation="AREA", threads=1
        )
        upright = self._roi.upright(np.asarray(small.to_ndarray(), np.uint8))
        same = not self._motion.changed(np.ascontiguousarray(upright[self._roi.window(upright)]))
        if same and self._sizes:
            self._still_sizes += self._sizes
            low, usual, high = np.percentile(self._still_sizes, [25, 50, 75]).tolist()
            # An encoder that holds a bit rate varies its packets even when nothing moves.
            growth = max(GROWTH * usual, 2 * (high - low)) + GROWTH_BYTES
            self._max_bytes = usual + growth
            noisy = growth > NOISY_GROWTH_BYTES
            self._max_idle_seconds = MAX_NOISY_IDLE_SECONDS if noisy else MAX_IDLE_SECONDS
        self._sizes.clear()
        return same and arrival.seconds - self._motion_at > SETTLING_SECONDS

    def may_idle(self, seconds: float) -> bool:
        return seconds <= self._max_idle_seconds

    def shows_motion(self, arrival: ReceivedPacket) -> bool:
        """Whether the latest packets have outgrown a still scene's."""
        if not arrival.packet.is_keyframe:
            self._packets.append(arrival.packet.size)
        if arrival.due and self._packets:
            self._sizes.append(statistics.fmean(self._packets))
            self._packets = []
            if self._sizes[-1] > self._max_bytes:
                self._motion_at = arrival.seconds
        return self._motion_at == arrival.seconds


def _decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    """A decoder that does not depend on the container, which the feed's thread closes."""
    decoder = av.CodecContext.create(stream.codec_context.name, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.extradata, decoder.thread_count = stream.codec_context.extradata, 1
    decoder.options = dict(DECODER_OPTIONS)
    return decoder
