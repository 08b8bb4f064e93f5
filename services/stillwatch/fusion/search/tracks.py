"""Matches tracks, and has the registry commit the alerts that they raise."""

from stillwatch.bus.bus import Bus
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.matching.measurement import TopScores as Scores
from stillwatch.messages.timestamps import timestamp
from stillwatch.messages.wire import pack_arrays, pack_box, pack_result, unpack_arrays
from stillwatch.recognizers.decision import MatchDecision
from stillwatch.v1 import fusion_pb2 as api
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.internal_pb2 import TopScores
from stillwatch.v1.registry_pb2 import RecordVisitsRequest, Visit
from stillwatch.v1.registry_pb2_grpc import VisitServiceStub
from stillwatch.v1.types_pb2 import VERDICT_UNKNOWN, Match
from stillwatch.vision.face import Box


class Tracks:
    def __init__(self, bus: Bus, matcher: Matcher) -> None:
        self._registry = VisitServiceStub(bus.channel())
        self._matcher = matcher

    async def match(self, request: api.MatchTracksRequest) -> api.MatchTracksResponse:
        generation = request.query.snapshot.generation
        probes = {
            index: _probe(update, generation, request.measure)
            for index, update in enumerate(request.tracks)
            if update.HasField("face")
        }
        decided = await self._matcher(request.query, list(probes.values()), use_negatives=True)
        decisions = dict(zip(probes, decided, strict=True))

        response, visits = api.MatchTracksResponse(), []
        for index, update in enumerate(request.tracks):
            answer = response.decisions.add(evidence=update.evidence)
            visit = Visit(first_seen=update.first_seen, last_seen=update.last_seen)
            visit.alert.alert_id = update.evidence.alert_id
            if decision := decisions.get(index):
                answer.verdict = pack_result(update.face, decision).verdict
                _copy_results(answer, update, probes[index], generation)
                answer.evidence.arrays.CopyFrom(pack_arrays(decision.evidence))
                if decision.matches:
                    visit.alert.CopyFrom(_alert(request, update, decision))
                    visit.lowest_measured_rate = decision.matches[0].lowest_measured_rate
                    visit.picture = update.face.jpeg
                    visit.outline.CopyFrom(update.face)
                    visit.outline.ClearField("jpeg")
            if visit.alert.person_id or visit.alert.alert_id:
                visits.append((visit, answer))
        if visits:
            await self._commit(request, visits)
        return response

    async def _commit(
        self, request: api.MatchTracksRequest, visits: list[tuple[Visit, api.TrackDecision]]
    ) -> None:
        recorded = await self._registry.RecordVisits(
            RecordVisitsRequest(
                place=request.place,
                watchlists=request.query.scope.watchlists,
                visits=[visit for visit, _ in visits],
            )
        )
        for (visit, answer), alert in zip(visits, recorded.alerts, strict=True):
            if alert.alert_id:
                answer.alert.CopyFrom(alert)
                answer.evidence.alert_id = alert.alert_id
            elif visit.alert.person_id:
                # The person was removed after the search began.
                answer.verdict = VERDICT_UNKNOWN


def _probe(update: api.TrackUpdate, generation: int, measure: bool) -> Probe:
    """Evidence of another generation is dropped, and the last face is then matched afresh."""
    probe = Probe(update.face, photo=False, final=update.ended, early=update.early, measure=measure)
    if update.evidence.generation == generation:
        probe.resent, probe.evidence = update.resent, unpack_arrays(update.evidence.arrays)
        probe.listed, probe.suppressed_by = (
            update.evidence.listed,
            dict(update.evidence.suppressed_by),
        )
    return probe


def _copy_results(
    answer: api.TrackDecision, update: api.TrackUpdate, probe: Probe, generation: int
) -> None:
    """Copy into the answer what matching has set on the probe."""
    before, evidence = update.evidence, answer.evidence
    if probe.provisional:
        answer.provisional.nearest_person_id, answer.provisional.rate_ratio = probe.provisional
    evidence.generation, evidence.listed = generation, probe.listed
    evidence.suppressed_by.clear()
    evidence.suppressed_by.update(probe.suppressed_by)
    evidence.ClearField("top_scores")
    samples = [probe.top_scores] if probe.top_scores else []
    if before.generation == generation and before.HasField("top_scores"):
        so_far = before.top_scores
        samples.append(Scores(so_far.best, so_far.runner_up, so_far.group))
    if samples:
        # Runners-up are taken within each sample. If a track jumped between two listed people, the
        # second person's genuine score would otherwise be counted as an impostor's.
        best = min(samples)._replace(runner_up=min(each.runner_up for each in samples))
        evidence.top_scores.CopyFrom(TopScores(**best._asdict()))


def _alert(
    request: api.MatchTracksRequest, update: api.TrackUpdate, decision: MatchDecision
) -> Alert:
    """Its rates are stored as they are. The registry quotes them when the alert is read."""
    best, *close = decision.matches
    return Alert(
        person_id=best.person_id,
        score=best.score,
        stranger_rate=best.stranger_rate,
        close_matches=[
            Match(person_id=each.person_id, score=each.score, stranger_rate=each.stranger_rate)
            for each in close
        ],
        box=pack_box(Box(*update.face.box)),
        camera=request.query.scope.camera,
        source=request.source,
        frame=update.frame,
        seconds=update.seconds,
        seen_time=timestamp(update.seen) if update.seen else None,
    )
