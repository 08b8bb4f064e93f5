"""Decoding a live stream, and only its keyframes while nothing moves.

A frame can be decoded only after all those since the last keyframe. So while the scene is still,
those are held undecoded. They are thrown away if the next keyframe shows the same scene, and are
decoded and searched after all if it does not, or as soon as they grow, as movement makes them do.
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
from stillwatch.vision.media.feed import Arrival, Feed
from stillwatch.vision.media.pace import Pace
from stillwatch.vision.media.view import View
from stillwatch.vision.tracks.motion import Motion

WORKERS = min(os.cpu_count() or 1, 8)

MAX_IDLE_SECONDS = 2.4
"""Between two keyframes. With longer unseen, someone could come and go; so all is decoded."""

MAX_BLIND_SECONDS, TELLING_BYTES = 1.1, 150
"""The same, where packets have to grow by more than this to show movement.

Noise or a constant bit rate makes them so large that a walker adds nothing that stands out.
"""

MIN_IDLE_SECONDS = 0.45
"""Spares a stream of nothing but keyframes from having each of them compared."""

GROWTH, GROWTH_BYTES = 0.25, 40
"""Packets show movement if they outgrow a still scene's by this share, and by this much more."""

SETTLING_SECONDS = 1.0
"""After movement, for its tracks to end while frames are still being searched."""

COMPARED_WIDTH = 640

LATE_SECONDS = 0.5
"""Frames that have waited this long are searched only this often, until the delay is made up."""

UNDECODABLE_SECONDS = 30.0

Picture = tuple[Arrival, av.VideoFrame]

# More decoders at once than there are cores would starve the services that judge their faces.
_turns = threading.Semaphore(WORKERS)


class Live:
    """Iterate over it once, on one thread. Other threads may read its figures, and stop it."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, pace: Pace, view: View
    ) -> None:
        self.feed = Feed(container, stream, pace)
        self.codec = stream.codec_context.codec.canonical_name
        self.keyframe_seconds = 0.0
        self._decoder, self._keyframe_decoder = _decoder_for(stream), _decoder_for(stream)
        self._intra_only = stream.codec_context.codec.intra_only
        self._scene = _Scene(view)
        self._held: list[Arrival] = []
        """While idle: the last keyframe, and all that has come since."""
        self._keyframe_at = self._compared_at = self._shown_at = -math.inf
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

    def __iter__(self) -> Iterator[Picture]:
        opened = time.monotonic()
        self.feed.start()
        try:
            while batch := self.feed.take():
                with _turns:
                    pictures = [picture for each in batch for picture in self._receive(each)]
                yield from pictures
                self._decoding_seconds = time.thread_time()
                if batch[-1].seconds - max(self._shown_at, opened) > UNDECODABLE_SECONDS:
                    self.feed.failure = "the stream's frames cannot be decoded"
                    return
            yield from self._wake()
        finally:
            self.feed.stop()

    def _receive(self, arrival: Arrival) -> Iterator[Picture]:
        unseen = arrival.seconds - self._compared_at
        if arrival.packet.is_keyframe:
            if math.isfinite(self._keyframe_at):
                self.keyframe_seconds = arrival.seconds - self._keyframe_at
            self._keyframe_at = arrival.seconds
        if arrival.packet.is_keyframe and unseen >= MIN_IDLE_SECONDS:
            self._compared_at = arrival.seconds
            frame = self._decode_alone(arrival)
            if (
                frame
                and self._scene.is_still(arrival, frame)
                and unseen <= self._scene.longest_idle
            ):
                self._held, self._shown_at = [arrival], arrival.seconds
                yield arrival, frame
                return
        elif not self._scene.stirs(arrival) and self._held and unseen <= self._scene.longest_idle:
            self._held.append(arrival)
            return
        yield from self._wake()
        late = time.monotonic() - arrival.arrived > LATE_SECONDS
        skipped = arrival.due and late and arrival.seconds - self._shown_at < LATE_SECONDS
        self._skipped += skipped
        yield from self._decode(arrival, wanted=arrival.due and not skipped)

    def _wake(self) -> Iterator[Picture]:
        held, self._held = self._held, []
        if held:
            self._decoder.flush_buffers()
        for arrival in held:
            yield from self._decode(arrival, wanted=arrival.due)

    def _decode(self, arrival: Arrival, wanted: bool) -> Iterator[Picture]:
        if self._intra_only and not wanted:
            return
        # Damage is usual on a network, and the next keyframe mends it.
        with suppress(av.FFmpegError):
            frames = self._decoder.decode(arrival.packet)
            if wanted and frames and arrival.seconds > self._shown_at:
                self._shown_at = arrival.seconds
                yield arrival, frames[-1]

    def _decode_alone(self, keyframe: Arrival) -> av.VideoFrame | None:
        decoder, frames = self._keyframe_decoder, []
        with suppress(av.FFmpegError):
            frames = [*decoder.decode(keyframe.packet), *decoder.decode(None)]
        decoder.flush_buffers()
        return frames[0] if frames else None


class _Scene:
    """Tells stillness from movement by keyframes, and by the sizes of the packets between them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._motion = Motion()
        self._converter = VideoReformatter()
        self._packets: list[int] = []
        """The sizes since the last frame that was due."""
        self._sizes: deque[float] = deque(maxlen=50)
        """The means of those, since the last keyframe."""
        self._still_sizes: deque[float] = deque(maxlen=50)
        self._max_bytes = math.inf
        self._stirred_at = -math.inf
        self.longest_idle = MAX_BLIND_SECONDS

    def is_still(self, arrival: Arrival, keyframe: av.VideoFrame) -> bool:
        """Whether nothing has moved since the keyframe before."""
        width = min(COMPARED_WIDTH, keyframe.width)
        height = max(keyframe.height * width // keyframe.width, 1)
        small = self._converter.reformat(
            keyframe, width, height, "bgr24", interpolation="AREA", threads=1
        )
        upright = self._view.upright(np.asarray(small.to_ndarray(), np.uint8))
        same = not self._motion.changed(np.ascontiguousarray(upright[self._view.window(upright)]))
        if same and self._sizes:
            self._still_sizes += self._sizes
            low, usual, high = np.percentile(self._still_sizes, [25, 50, 75]).tolist()
            # An encoder that holds a bit rate varies its packets even when nothing moves.
            growth = max(GROWTH * usual, 2 * (high - low)) + GROWTH_BYTES
            self._max_bytes = usual + growth
            telling = growth <= TELLING_BYTES
            self.longest_idle = MAX_IDLE_SECONDS if telling else MAX_BLIND_SECONDS
        self._sizes.clear()
        return same and arrival.seconds - self._stirred_at > SETTLING_SECONDS

    def stirs(self, arrival: Arrival) -> bool:
        """Whether the latest packets have outgrown a still scene's."""
        if not arrival.packet.is_keyframe:
            self._packets.append(arrival.packet.size)
        if arrival.due and self._packets:
            self._sizes.append(statistics.fmean(self._packets))
            self._packets = []
            if self._sizes[-1] > self._max_bytes:
                self._stirred_at = arrival.seconds
        return self._stirred_at == arrival.seconds


def _decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    """One that outlives the container, which the feed's thread closes."""
    decoder = av.CodecContext.create(stream.codec_context.name, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.extradata, decoder.thread_count = stream.codec_context.extradata, 1
    decoder.options = dict(DECODER_OPTIONS)
    return decoder
