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
"""How far before its arrival a packet's timestamp may place it. Some streams' are made up."""

CLOCK_TOLERANCE = 1.002
"""Lets the times of a camera whose clock is slow keep up with ours."""


@dataclass(frozen=True)
class Arrival:
    packet: av.Packet[av.VideoStream]
    index: int
    arrived: float
    """By `time.monotonic`, as is `seconds`."""
    seconds: float
    """When it would have arrived on a network without jitter."""
    due: bool
    """Its frame is one of those to search."""


class Feed:
    """Reads on a thread of its own, so that the camera never waits and every delay shows here."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, pace: Pace) -> None:
        self._container = container
        self._stream = stream
        self._pace = pace
        self._waiting: deque[Arrival] = deque()
        self._waiting_bytes = 0
        self._news = threading.Condition()
        self._stopped = threading.Event()
        self._needs_keyframe = False
        self._taken: Arrival | None = None
        self._recent: deque[float] = deque(maxlen=100)
        self.received = 0
        self.dropped = 0
        self.last_arrived = 0.0
        self.cpu_seconds = 0.0
        self.lags: deque[float] = deque(maxlen=10)
        """Of the latest batches: the seconds from arrival until the next was asked for."""
        self.failure = ""
        """Why the stream broke off, unless it simply ended."""

    @property
    def frame_rate(self) -> float:
        """Over the latest frames."""
        times = self._recent.copy()
        span = times[-1] - times[0] if times else 0
        return (len(times) - 1) / span if span > 0.1 else 0

    def start(self) -> None:
        """From here on, the container is this object's to close."""
        threading.Thread(target=self._read, name="feed").start()

    def stop(self) -> None:
        with self._news:
            self._stopped.set()
            self._news.notify()

    def take(self) -> list[Arrival]:
        """Wait for the packets up to the next frame that is due. Empty once the stream is over."""
        if self._taken:
            self.lags.append(time.monotonic() - self._taken.arrived)
        batch: list[Arrival] = []
        with self._news:
            self._news.wait_for(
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
                stamp = packet.pts if packet.dts is None else packet.dts
                step = 0.0
                if stamp is not None and previous is not None and packet.time_base:
                    step = max(float((stamp - previous) * packet.time_base), 0)
                previous = stamp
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
                    self._queue(Arrival(packet, self.received, now, seconds, due))
        except av.ExitError:
            self.failure = "the stream froze"
        except av.FFmpegError as error:
            # The exception's own text holds the address, password included.
            self.failure = f"the stream broke off: {error.strerror}"
        finally:
            self.stop()
            self._container.close()

    def _queue(self, arrival: Arrival) -> None:
        self.received += 1
        self._recent.append(arrival.seconds)
        self.last_arrived, self.cpu_seconds = arrival.arrived, time.thread_time()
        is_keyframe = arrival.packet.is_keyframe
        with self._news:
            oldest_due = next((each for each in self._waiting if each.due), arrival)
            patience = STALE_SECONDS if is_keyframe else MAX_WAIT_SECONDS
            stale = arrival.arrived - oldest_due.arrived > patience
            if stale or self._waiting_bytes > MAX_WAITING_BYTES:
                self.dropped += len(self._waiting)
                self._waiting.clear()
                self._waiting_bytes, self._needs_keyframe = 0, True
            self._needs_keyframe &= not is_keyframe
            if self._needs_keyframe:
                self.dropped += 1
                return
            self._waiting.append(arrival)
            self._waiting_bytes += arrival.packet.size
            if arrival.due:
                self._news.notify()
