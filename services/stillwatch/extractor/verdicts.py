"""Having fusion judge one video's tracks. Their evidence has its home here."""

import time
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import retry
from stillwatch.errors import TRANSIENT
from stillwatch.extractor.counting import PassersBy
from stillwatch.messages.wire import pack_arrays, pack_face, unpack_arrays
from stillwatch.recognizers.track_merging import Outlook, Piece, join
from stillwatch.v1 import fusion_pb2, recognition_pb2
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.fusion_pb2_grpc import FusionServiceStub
from stillwatch.v1.internal_pb2 import Query
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_TOO_POOR, VERDICT_UNKNOWN, Verdict
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Update
from stillwatch.vision.tracks.tracking import Track

QUERY_AGE_SECONDS = 0.25
"""How long a snapshot serves. A removal counts at once all the same: the registry checks alerts."""

RETRY_SECONDS = 10.0
"""Long enough for another replica to take a dead one's place."""

REGISTRY_SECONDS = 1.0
"""For the calls that judging can do without."""

SCORES_PER_COUNT = 20
"""When every track matches, their scores are reported this many at a time."""

Judgments = Sequence[fusion_pb2.TrackDecision]


@dataclass
class Judged:
    """What has been decided of one track."""

    last_look: fusion_pb2.TrackUpdate = field(default_factory=fusion_pb2.TrackUpdate)
    evidence: fusion_pb2.Evidence = field(default_factory=fusion_pb2.Evidence)
    best: Verdict.ValueType = VERDICT_TOO_POOR
    matched: bool = False
    """At its latest look."""
    reported_until: float = 0
    outlook: Outlook | None = None

    def piece(self, track: Track) -> Piece:
        return Piece(track, unpack_arrays(self.evidence.arrays), self.outlook)


class Verdicts:
    """Queues the scanner's updates, and sends them with one call in flight."""

    def __init__(
        self, bus: Bus, terms: PrepareQueryRequest, source: str, sampling: Sampling, gap: float
    ) -> None:
        """`gap` is how many seconds out of sight end a visit."""
        self._fusion = FusionServiceStub(bus.channel())
        self._registry = QueryServiceStub(bus.channel())
        self._terms = terms
        self._source = source
        self.sampling = sampling
        self._gap = gap
        # A camera's visits outlast a reconnection; a recording's belong to one screening.
        self._place = terms.scope.camera if terms.live and terms.scope.camera else uuid.uuid4().hex
        self.started = time.time()
        """When the frames' `seconds` were 0, in seconds since 1970."""
        self._query, self._query_time = Query(), -QUERY_AGE_SECONDS
        self._tracks: dict[Track, Judged] = {}
        self._joined: set[Track] = set()
        """Lost tracks that a later one has taken over, until the scanner ends them."""
        self._waiting: deque[list[Update]] = deque()
        self._recent_alerts: deque[str] = deque(maxlen=1000)
        self._passers_by = PassersBy(bus, terms.scope.camera)
        self.ended: Counter[Verdict.ValueType] = Counter()
        """The tracks that have ended, by their best verdict. Joined pieces count as one."""
        self.alerts: list[Alert] = []
        self.decisions: list[recognition_pb2.TrackVerdict] = []
        """These two gather until the caller empties them."""

    def matched(self) -> dict[Track, bool]:
        return {track: judged.matched for track, judged in self._tracks.items()}

    def add(self, updates: list[Update]) -> None:
        """One frame's updates."""
        busy = {update.track for each in (updates, *self._waiting) for update in each}
        lingering = [
            Update(track, None, ended=False)
            for track, judged in self._tracks.items()
            if judged.evidence.alert_id
            and track not in busy
            and track.last_seen - judged.reported_until > self._gap / 3
        ]
        if updates or lingering:
            self._waiting.append(updates + lingering)

    async def settle(self) -> None:
        """Judge all that is waiting, a frame at a time, so that visits are recorded in order."""
        while self._waiting:
            updates = self._waiting[0]
            firsts = _next_round(updates)
            await self._judge(firsts)
            sent = set(map(id, firsts))
            updates[:] = [update for update in updates if id(update) not in sent]
            if not updates:
                self._waiting.popleft()
        await self._count_passers_by()

    async def _count_passers_by(self) -> None:
        if self._passers_by.unmatched or len(self._passers_by.scores) >= SCORES_PER_COUNT:
            await self._passers_by.report(REGISTRY_SECONDS)

    async def _judge(self, updates: list[Update]) -> None:
        own = [update for update in updates if update.track not in self._joined]
        news = {update.track: each for update in own if (each := self._news(update))}
        await self._send(news)
        looked = (each for each in own if each.track in news and each.look and not each.ended)
        await self._send(
            {each.track: again for each in looked if (again := self._join(each, news[each.track]))}
        )
        for track in (update.track for update in updates if update.ended):
            if track in self._joined:
                self._joined.remove(track)
            else:
                self._end(self._tracks.pop(track))

    async def _send(self, news: dict[Track, fusion_pb2.TrackUpdate]) -> None:
        if news:
            request = fusion_pb2.JudgeTracksRequest(
                place=self._place,
                source=self._source,
                tracks=news.values(),
                measure=self._terms.live and bool(self._terms.scope.camera),
            )
            judgments = await self._insist(request)
            for (track, sent), judgment in zip(news.items(), judgments, strict=True):
                self._note(track, sent, judgment)

    def _join(self, update: Update, news: fusion_pb2.TrackUpdate) -> fusion_pb2.TrackUpdate | None:
        """If the track is the rest of a lost one, merge them, and give the news to send again."""
        judged = self._tracks[update.track]
        earlier = [
            each.piece(track)
            for track in update.earlier
            if (each := self._tracks.get(track))
            and each.evidence.generation == judged.evidence.generation
        ]
        found = earlier and news.HasField("face") and join(judged.piece(update.track), earlier)
        if not found:
            return None
        track, arrays = found
        first = self._tracks.pop(track)
        self._joined.add(track)
        judged.best = max(judged.best, first.best)
        judged.evidence.arrays.CopyFrom(pack_arrays(arrays))
        judged.evidence.held_by.update(first.evidence.held_by)
        news.evidence.CopyFrom(judged.evidence)
        return news

    def _end(self, judged: Judged) -> None:
        self.ended[judged.best] += 1
        if self._terms.live:
            self._passers_by.add(judged.evidence, unmatched=judged.best == VERDICT_UNKNOWN)

    async def _insist(self, request: fusion_pb2.JudgeTracksRequest) -> Judgments:
        return await retry(lambda: self._ask(request), TRANSIENT, RETRY_SECONDS)

    async def _ask(self, request: fusion_pb2.JudgeTracksRequest) -> Judgments:
        if time.monotonic() - self._query_time >= QUERY_AGE_SECONDS:
            await self._refresh_query()
        request.query.CopyFrom(self._query)
        return (await self._fusion.JudgeTracks(request)).judgments

    async def _refresh_query(self) -> None:
        self._query = (await self._registry.PrepareQuery(self._terms)).query
        self._query_time = time.monotonic()

    def _news(self, update: Update) -> fusion_pb2.TrackUpdate | None:
        track, look = update.track, update.look
        judged = self._tracks.setdefault(track, Judged())
        news = fusion_pb2.TrackUpdate()
        # The rest of a track's last looks are not needed once one of them has matched.
        settled = judged.matched and (
            look is None or look.seconds - judged.last_look.seconds < self.sampling.interval
        )
        shortfall = judged.outlook.shortfall if judged.outlook else None
        look = None if settled else look and look.if_worthwhile(shortfall)
        if look:
            news.face.CopyFrom(pack_face(look.face))
            news.frame, news.seconds = look.frame, look.seconds
            news.seen = self.started + look.seconds if self._terms.live else 0
            judged.last_look.CopyFrom(news)
            news.early = look.early
        elif update.ended and self.sampling.waits_for_end and not settled:
            news.CopyFrom(judged.last_look)
            news.judged = True
        lengthens = judged.evidence.alert_id and track.last_seen > judged.reported_until
        if not (news.HasField("face") or lengthens):
            return None
        judged.reported_until = track.last_seen
        news.evidence.CopyFrom(judged.evidence)
        news.ended = update.ended
        news.first_seen = self.started + track.first_seen
        news.last_seen = self.started + track.last_seen
        return news

    def _note(
        self, track: Track, sent: fusion_pb2.TrackUpdate, judgment: fusion_pb2.TrackDecision
    ) -> None:
        judged, alert = self._tracks[track], judgment.alert
        judged.evidence.CopyFrom(judgment.evidence)
        if not judgment.verdict:
            return
        judged.best = max(judged.best, judgment.verdict)
        nearest = judgment.outlook.nearest_person_id
        judged.outlook = Outlook(nearest, judgment.outlook.shortfall) if nearest else None
        judged.matched = judgment.verdict == VERDICT_MATCH
        self.decisions.append(
            recognition_pb2.TrackVerdict(
                track=track.number,
                frame=sent.frame,
                verdict=judgment.verdict,
                person_id=alert.person_id,
            )
        )
        if alert.alert_id and alert.alert_id not in self._recent_alerts:
            self._recent_alerts.append(alert.alert_id)
            self.alerts.append(alert)


def _next_round(updates: list[Update]) -> list[Update]:
    """The first update of each track, less those that have to wait for another track's.

    A lost track and one that may be the rest of it take their turns in the order given.
    """
    chosen: list[Update] = []
    own: set[Track] = set()
    earlier: set[Track] = set()
    for update in updates:
        if update.track not in own | earlier and own.isdisjoint(update.earlier):
            chosen.append(update)
        own.add(update.track)
        earlier.update(update.earlier)
    return chosen
