"""Judging tracks, and committing the alerts that their matches raise."""

from stillwatch.bus.bus import Bus
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.messages.timestamps import timestamp
from stillwatch.messages.wire import pack_arrays, pack_box, pack_result, unpack_arrays
from stillwatch.recognizers.decision import Decision
from stillwatch.recognizers.measurement import TopScores as Scores
from stillwatch.v1 import fusion_pb2 as api
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.internal_pb2 import TopScores
from stillwatch.v1.registry_pb2 import RecordVisitsRequest, Visit
from stillwatch.v1.registry_pb2_grpc import VisitServiceStub
from stillwatch.v1.types_pb2 import VERDICT_UNKNOWN, Match
from stillwatch.vision.face import Box


class Tracks:
    def __init__(self, bus: Bus, judge: Matcher) -> None:
        self._registry = VisitServiceStub(bus.channel())
        self._judge = judge

    async def judge(self, request: api.JudgeTracksRequest) -> api.JudgeTracksResponse:
        generation = request.query.snapshot.generation
        cases = {
            index: _case(news, generation, request.measure)
            for index, news in enumerate(request.tracks)
            if news.HasField("face")
        }
        decided = await self._judge(request.query, list(cases.values()), screening=True)
        decisions = dict(zip(cases, decided, strict=True))

        response, visits = api.JudgeTracksResponse(), []
        for index, news in enumerate(request.tracks):
            judgment = response.judgments.add(evidence=news.evidence)
            visit = Visit(first_seen=news.first_seen, last_seen=news.last_seen)
            visit.alert.alert_id = news.evidence.alert_id
            if decision := decisions.get(index):
                judgment.verdict = pack_result(news.face, decision).verdict
                _update(judgment, news, cases[index], generation)
                judgment.evidence.arrays.CopyFrom(pack_arrays(decision.evidence))
                if decision.matches:
                    visit.alert.CopyFrom(_alert(request, news, decision))
                    visit.lowest_measured_rate = decision.matches[0].lowest_measured_rate
                    visit.picture = news.face.jpeg
                    visit.outline.CopyFrom(news.face)
                    visit.outline.ClearField("jpeg")
            if visit.alert.person_id or visit.alert.alert_id:
                visits.append((visit, judgment))
        if visits:
            await self._commit(request, visits)
        return response

    async def _commit(
        self, request: api.JudgeTracksRequest, visits: list[tuple[Visit, api.TrackDecision]]
    ) -> None:
        recorded = await self._registry.RecordVisits(
            RecordVisitsRequest(
                place=request.place,
                watchlists=request.query.scope.watchlists,
                visits=[visit for visit, _ in visits],
            )
        )
        for (visit, judgment), alert in zip(visits, recorded.alerts, strict=True):
            if alert.alert_id:
                judgment.alert.CopyFrom(alert)
                judgment.evidence.alert_id = alert.alert_id
            elif visit.alert.person_id:
                # The person was removed after the search began.
                judgment.verdict = VERDICT_UNKNOWN


def _case(news: api.TrackUpdate, generation: int, measure: bool) -> Probe:
    """Evidence of another generation is dropped, and the last face is then judged afresh."""
    case = Probe(news.face, photo=False, final=news.ended, early=news.early, measure=measure)
    if news.evidence.generation == generation:
        case.judged, case.evidence = news.judged, unpack_arrays(news.evidence.arrays)
        case.listed, case.held_by = news.evidence.listed, dict(news.evidence.held_by)
    return case


def _update(
    judgment: api.TrackDecision, news: api.TrackUpdate, case: Probe, generation: int
) -> None:
    """Answer with what judging has set on the case."""
    before, evidence = news.evidence, judgment.evidence
    if case.outlook:
        judgment.outlook.nearest_person_id, judgment.outlook.shortfall = case.outlook
    evidence.generation, evidence.listed = generation, case.listed
    evidence.held_by.clear()
    evidence.held_by.update(case.held_by)
    evidence.ClearField("top_scores")
    looks = [case.top_scores] if case.top_scores else []
    if before.generation == generation and before.HasField("top_scores"):
        so_far = before.top_scores
        looks.append(Scores(so_far.best, so_far.runner_up, so_far.group))
    if looks:
        # Each look has its own runner-up, or a tracker's swap would pass a listed person for one.
        best = min(looks)._replace(runner_up=min(each.runner_up for each in looks))
        evidence.top_scores.CopyFrom(TopScores(**best._asdict()))


def _alert(request: api.JudgeTracksRequest, news: api.TrackUpdate, decision: Decision) -> Alert:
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
        box=pack_box(Box(*news.face.box)),
        camera=request.query.scope.camera,
        source=request.source,
        frame=news.frame,
        seconds=news.seconds,
        seen_time=timestamp(news.seen) if news.seen else None,
    )
