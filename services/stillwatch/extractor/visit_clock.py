"""Works out the times by which the registry groups a person's matches into visits."""

import time
from dataclasses import dataclass, field

from stillwatch.v1.fusion_pb2 import TrackUpdate
from stillwatch.vision.tracks.tracking import Track

MAX_BLIND_SECONDS, REDISCOVERY_SECONDS = 60.0, 2.0
"""A visit survives a disconnection of up to 60 s, if the face is found again within 2 s."""


@dataclass
class VisitClock:
    gap: float
    """A visit ends when its person has been out of sight for this many seconds."""
    live: bool
    started: float = field(default_factory=time.time)
    """When the video's own time was 0, in seconds since 1970."""
    _blind_from: float = 0
    _blind_until: float = 0

    def note_reconnection(self, last_frame: float) -> None:
        """Whoever was in view at the time of `last_frame`, and is in view now, has not left."""
        if (now := time.time()) - last_frame < MAX_BLIND_SECONDS:
            self._blind_from, self._blind_until = last_frame, now

    def extension_due(self, track: Track, reported_until: float) -> bool:
        """Whether the registry has to be told that the track goes on, to keep its visit open."""
        return track.last_seen - reported_until > self.gap / 3

    def set_times(self, message: TrackUpdate, track: Track) -> None:
        message.first_seen = self.started + track.first_seen
        message.last_seen = self.started + track.last_seen
        if self.live and message.HasField("face"):
            message.seen = self.started + message.seconds
        if abs(message.first_seen - self._blind_until) <= REDISCOVERY_SECONDS:
            # Backdate the track into the visits that were open when the camera was lost. Each of
            # those had been extended less than a third of the gap before then.
            message.first_seen = min(message.first_seen, self._blind_from + self.gap / 2)
