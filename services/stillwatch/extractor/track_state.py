"""One track's state. It is kept here, so that any fusion replica can take its next face."""

from dataclasses import dataclass, field

from stillwatch.matching.track_merging import ProvisionalResult, Tracklet
from stillwatch.messages.wire import pack_face, unpack_arrays
from stillwatch.v1.fusion_pb2 import Evidence, TrackDecision, TrackUpdate
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_TOO_POOR, Verdict
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Update
from stillwatch.vision.tracks.tracking import Track


@dataclass
class TrackState:
    last_sample: TrackUpdate = field(default_factory=TrackUpdate)
    evidence: Evidence = field(default_factory=Evidence)
    best_verdict: Verdict.ValueType = VERDICT_TOO_POOR
    matched: bool = False
    """Whether its latest sample matched."""
    reported_until: float = 0
    """The track's `last_seen` when fusion was last told of it."""
    provisional: ProvisionalResult | None = None

    def message_for(self, update: Update, sampling: Sampling) -> TrackUpdate | None:
        """What to send to fusion for the scanner's update, if anything."""
        sample, message = update.sample, TrackUpdate()
        # A track ends with several samples. Once one has matched, the rest are not needed.
        settled = self.matched and (
            sample is None or sample.seconds - self.last_sample.seconds < sampling.interval
        )
        rate_ratio = self.provisional.rate_ratio if self.provisional else None
        if sample := None if settled else sample and sample.if_worthwhile(rate_ratio):
            message.face.CopyFrom(pack_face(sample.face))
            message.frame, message.seconds = sample.frame, sample.seconds
            self.last_sample.CopyFrom(message)
            message.early = sample.early
        elif update.ended and sampling.waits_for_end and not settled:
            message.CopyFrom(self.last_sample)
            message.resent = True
        extends_visit = self.evidence.alert_id and update.track.last_seen > self.reported_until
        if not (message.HasField("face") or extends_visit):
            return None
        self.reported_until = update.track.last_seen
        message.evidence.CopyFrom(self.evidence)
        message.ended = update.ended
        return message

    def apply(self, decision: TrackDecision) -> None:
        self.evidence.CopyFrom(decision.evidence)
        if decision.verdict:
            self.best_verdict = max(self.best_verdict, decision.verdict)
            self.matched = decision.verdict == VERDICT_MATCH
            nearest = decision.provisional.nearest_person_id
            self.provisional = (
                ProvisionalResult(nearest, decision.provisional.rate_ratio) if nearest else None
            )

    def tracklet(self, track: Track) -> Tracklet:
        return Tracklet(track, unpack_arrays(self.evidence.arrays), self.provisional)
