"""Receiving a live stream's packets, and dropping those that nobody has time to decode."""

import threading
import time
from collections import deque
from dataclasses import dataclass

import av
from av.container import InputContainer

from stillwatch.vision.media.pace import Pace

STALE_SECONDS = 1.0
"""Packets that have waited this long are dropped when a keyframe offers a fresh start."""

MAX_WAIT_SECONDS = 2.5
"""After this they are dropped anyway, with all that follow before the next keyframe."""

MAX_WAITING_BYTES = 32 * 2**20

MAX_JITTER_SECONDS = 1.0
"""A packet's timestamp may place it this long before its arrival. Some timestamps are made up."""

CLOCK_TOLERANCE = 1.002
"""Stretches a camera's timestamps slightly, so that a slow camera clock does not fall behind."""


@dataclass(frozen=True)
class ReceivedPacket:
    packet: av.Packet[av.VideoStream]
    index: int
    arrived: float
    """When it arrived. This and `seconds` are by `time.monotonic`."""
    seconds: float
    """When it would have arrived on a network without jitter."""
    due: bool
    """Its frame is one of those to search."""


class PacketFeed:
    """Reads on its own thread, so that the camera never blocks and all lag can be measured here."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, pace: Pace) -> None:
        self._container = container
        self._stream = stream
        self._pace = pace
        self._waiting: deque[ReceivedPacket] = deque()
        self._waiting_bytes = 0
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._needs_keyframe = False
        self._taken: ReceivedPacket | None = None
        self._recent: deque[float] = deque(maxlen=100)
        self.received = 0
        self.dropped = 0
        self.last_arrived = 0.0
        self.cpu_seconds = 0.0
        self.lags: deque[float] = deque(maxlen=10)
        """For each recent batch, the seconds from its arrival until it had been processed."""
        self.failure = ""
        """Why the stream broke off, unless it simply ended."""

    @property
    def frame_rate(self) -> float:
        """Frames a second, measured over the latest frames."""
        times = self._recent.copy()
        span = times[-1] - times[0] if times else 0
        return (len(times) - 1) / span if span > 0.1 else 0

    def start(self) -> None:
        """Start reading. The feed now owns the container, and closes it when it stops."""
        threading.Thread(target=self._read, name="feed").start()

    def stop(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify()

    def take(self) -> list[ReceivedPacket]:
        """Wait for the packets up to the next frame that is due. Empty once the stream is over."""
        if self._taken:
            self.lags.append(time.monotonic() - self._taken.arrived)
        batch: list[ReceivedPacket] = []
        with self._changed:
            self._changed.wait_for(
                lambda: self._stopped.is_set() or any(each.due for each in self._waiting)
            )
            while self._waiting and not (batch and batch[-1].due):
                batch.append(self._waiting.popleft())
                self._waiting_bytes -= batch[-1].packet.size
        self._taken = batch[-1] if batch else None
        return batch

    def _read(self) -> None:
        seconds, previous = 0.0, None
        recorded = bool(self._container.duration)
        try:
            for packet in self._container.demux(self._stream):
                timestamp = packet.pts if packet.dts is None else packet.dts
                step = 0.0
                if timestamp is not None and previous is not None and packet.time_base:
                    step = max(float((timestamp - previous) * packet.time_base), 0)
                previous = timestamp
                if recorded:
                    # A file at a camera's address is played at its own speed.
                    self._stopped.wait(min(seconds + step - time.monotonic(), STALE_SECONDS))
                if self._stopped.is_set():
                    break
                now = time.monotonic()
                expected = seconds + step * CLOCK_TOLERANCE if step else now
                seconds = min(max(expected, now - MAX_JITTER_SECONDS), now)
                if packet.size:
                    due = self._pace.is_due(seconds)
                    self._queue(ReceivedPacket(packet, self.received, now, seconds, due))
        except av.ExitError:
            self.failure = "the stream froze"
        except av.FFmpegError as error:
            # The exception's own text holds the address, password included.
            self.failure = f"the stream broke off: {error.strerror}"
        finally:
            self.stop()
            self._container.close()

    def _queue(self, incoming: ReceivedPacket) -> None:
        self.received += 1
        self._recent.append(incoming.seconds)
        self.last_arrived, self.cpu_seconds = incoming.arrived, time.thread_time()
        is_keyframe = incoming.packet.is_keyframe
        with self._changed:
            oldest_due = next((each for each in self._waiting if each.due), incoming)
            max_wait = STALE_SECONDS if is_keyframe else MAX_WAIT_SECONDS
            stale = incoming.arrived - oldest_due.arrived > max_wait
            if stale or self._waiting_bytes > MAX_WAITING_BYTES:
                self.dropped += len(self._waiting)
                self._waiting.clear()
                self._waiting_bytes, self._needs_keyframe = 0, True
            self._needs_keyframe &= not is_keyframe
            if self._needs_keyframe:
                self.dropped += 1
                return
            self._waiting.append(incoming)
            self._waiting_bytes += incoming.packet.size
            if incoming.due:
                self._changed.notify()
