"""Holding the alerts of cameras that loop the crowd clip against the walks that they showed."""

import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from stillwatch.errors import StillwatchError
from stillwatch.v1.alerts_pb2 import Alert
from tests.support.crowd import is_right


class Watcher:
    """A watching client. `heard` has each alert with the time at which it came."""

    def __init__(self, client):
        self.heard = []
        events = client.watch_alerts()
        next(events)
        threading.Thread(target=self._listen, args=[events], daemon=True).start()

    def _listen(self, events):
        with suppress(StillwatchError):
            for event in events:
                self.heard.append((event.alert, time.time()))


@dataclass
class Outcome:
    alerts: Counter = field(default_factory=Counter)
    """How many each walk raised, by camera, person and loop."""
    misplaced: list = field(default_factory=list)
    """Alerts whose face is not where that person was."""
    delays: list = field(default_factory=list)
    """Seconds from the sending of each alert's deciding frame until the client had the alert."""

    @property
    def once(self):
        return sum(count == 1 for count in self.alerts.values()) / len(self.alerts)

    @property
    def repeated(self):
        return sum(count > 1 for count in self.alerts.values())


def outcome(heard, cameras, boxes, start, end):
    """Of the walks that lie wholly between those times. `cameras` maps ids to what they play."""
    result = Outcome()
    for camera, playing in cameras.items():
        for loop in range(int((end - playing.start) * playing.rate / playing.frames) + 1):
            for person, frames in boxes.items():
                first, last = (playing.time_of(loop, edge(frames)) for edge in (min, max))
                if start <= first and last <= end:
                    result.alerts[camera, person, loop] = 0
    for alert, received in heard:
        seen = alert.seen_time.ToMicroseconds() / 1e6
        if alert.camera not in cameras or not start - 5 <= seen <= end + 5:
            continue
        playing = cameras[alert.camera]
        # FFmpeg passes a frame on when the next begins, so it was sent one frame before.
        sent = seen - 1 / playing.rate
        loop, frame = divmod(round((sent - playing.start) * playing.rate), playing.frames)
        in_clip = Alert(person_id=alert.person_id, box=alert.box, frame=frame)
        if not is_right(in_clip, boxes):
            result.misplaced.append((alert.camera, alert.person_id, frame))
        if (walk := (alert.camera, alert.person_id, loop)) in result.alerts:
            result.alerts[walk] += 1
            result.delays.append(received - sent)
    return result
