"""Has fusion match one video's tracks, and joins the tracks that are parts of one walk."""

from collections import Counter, deque
from collections.abc import Iterable

from stillwatch.extractor.sending import Send
from stillwatch.extractor.track_state import TrackState
from stillwatch.extractor.visit_clock import VisitClock
from stillwatch.matching.track_merging import join
from stillwatch.messages.wire import pack_arrays
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.fusion_pb2 import TrackUpdate
from stillwatch.v1.recognition_pb2 import TrackVerdict
from stillwatch.v1.types_pb2 import Verdict
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Update
from stillwatch.vision.tracks.tracking import Track


class TrackMatcher:
    def __init__(self, send: Send, clock: VisitClock, sampling: Sampling) -> None:
        self._send, self._clock = send, clock
        self.sampling = sampling
        self.states: dict[Track, TrackState] = {}
        self.joined: set[Track] = set()
        """Lost tracks that a later one continues. They stay here until the scanner ends them."""
        self.ended: Counter[Verdict.ValueType] = Counter()
        """The tracks that have ended, by their best verdict. Joined tracks count as one."""
        self._recent_alert_ids: deque[str] = deque(maxlen=1000)
        self._alerts: list[Alert] = []
        self._verdicts: list[TrackVerdict] = []

    def plan(self, updates: list[Update], waiting: Iterable[Update] = ()) -> list[list[Update]]:
        """Split one frame's updates into rounds, which go to `match` one at a time and in order.

        A matched track that has no update, here or `waiting`, gets one to keep its visit open.
        """
        busy = {update.track for update in (*updates, *waiting)}
        lingering = [
            Update(track, None, ended=False)
            for track, state in self.states.items()
            if state.evidence.alert_id
            and track not in busy
            and self._clock.extension_due(track, state.reported_until)
        ]
        return _rounds(updates + lingering)

    async def match(self, updates: list[Update]) -> list[TrackState]:
        """Match one round, and return the states of the tracks that ended in it."""
        own = [update for update in updates if update.track not in self.joined]
        sent = {update.track: message for update in own if (message := self._message_for(update))}
        await self._exchange(sent)
        sampled = (each for each in own if each.track in sent and each.sample and not each.ended)
        await self._exchange(
            {each.track: sent[each.track] for each in sampled if self._join(each, sent[each.track])}
        )
        ended = [update.track for update in updates if update.ended]
        states = [self.states.pop(track) for track in ended if track not in self.joined]
        self.joined.difference_update(ended)
        self.ended.update(state.best_verdict for state in states)
        return states

    def take_results(self) -> tuple[list[Alert], list[TrackVerdict]]:
        """The alerts and verdicts since the last call."""
        results, self._alerts, self._verdicts = (self._alerts, self._verdicts), [], []
        return results

    def _message_for(self, update: Update) -> TrackUpdate | None:
        state = self.states.setdefault(update.track, TrackState())
        if message := state.message_for(update, self.sampling):
            self._clock.set_times(message, update.track)
        return message

    async def _exchange(self, messages: dict[Track, TrackUpdate]) -> None:
        decisions = await self._send(list(messages.values())) if messages else []
        for (track, sent), decision in zip(messages.items(), decisions, strict=True):
            self.states[track].apply(decision)
            if not decision.verdict:
                continue
            alert, verdict = decision.alert, decision.verdict
            self._verdicts.append(
                TrackVerdict(
                    track=track.number, frame=sent.frame, verdict=verdict, person_id=alert.person_id
                )
            )
            if alert.alert_id and alert.alert_id not in self._recent_alert_ids:
                self._recent_alert_ids.append(alert.alert_id)
                self._alerts.append(alert)

    def _join(self, update: Update, message: TrackUpdate) -> bool:
        """If the track continues a lost one, merge their evidence and put it in the message."""
        state = self.states[update.track]
        earlier = [
            lost.tracklet(track)
            for track in update.earlier
            if (lost := self.states.get(track))
            and lost.evidence.generation == state.evidence.generation
        ]
        found = earlier and message.HasField("face") and join(state.tracklet(update.track), earlier)
        if not found:
            return False
        track, arrays = found
        first = self.states.pop(track)
        self.joined.add(track)
        state.best_verdict = max(state.best_verdict, first.best_verdict)
        state.evidence.arrays.CopyFrom(pack_arrays(arrays))
        state.evidence.suppressed_by.update(first.evidence.suppressed_by)
        message.evidence.CopyFrom(state.evidence)
        return True


def _rounds(updates: list[Update]) -> list[list[Update]]:
    """Each round has at most one update of a track, since the next needs that one's evidence.

    A lost track and a track that may continue it also go in different rounds, in the order given.
    """
    rounds = []
    while updates:
        chosen: list[Update] = []
        deferred: list[Update] = []
        seen: set[Track] = set()
        lost: set[Track] = set()
        for update in updates:
            free = update.track not in seen | lost and seen.isdisjoint(update.earlier)
            (chosen if free else deferred).append(update)
            seen.add(update.track)
            lost.update(update.earlier)
        rounds.append(chosen)
        updates = deferred
    return rounds
