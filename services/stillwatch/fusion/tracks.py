"""Judging tracks, and committing the alerts that their matches raise."""

from stillwatch.bus.bus import Bus
from stillwatch.fusion.judging import Case, Judge
from stillwatch.recognizers.decision import Decision
from stillwatch.timestamps import timestamp
from stillwatch.v1 import fusion_pb2 as api
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.registry_pb2 import RecordVisitsRequest, Visit
from stillwatch.v1.registry_pb2_grpc import VisitServiceStub
from stillwatch.v1.types_pb2 import VERDICT_UNKNOWN
from stillwatch.wire import pack_arrays, pack_result, unpack_arrays


class Tracks:
    def __init__(self, bus: Bus, judge: Judge) -> None:
        self._registry = VisitServiceStub(bus.channel())
        self._judge = judge

    async def judge(self, request: api.JudgeTracksRequest) -> api.JudgeTracksResponse:
        generation = request.query.snapshot.generation
        cases = {
            index: _case(news, generation)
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
                judgment.evidence.generation = generation
                judgment.evidence.held_by.clear()
                judgment.evidence.listed = cases[index].listed
                judgment.evidence.held_by.update(cases[index].held_by)
                judgment.evidence.arrays.CopyFrom(pack_arrays(decision.evidence))
                if decision.matches:
                    visit.alert.CopyFrom(_alert(request, news, decision))
                    visit.picture = news.face.jpeg
                    visit.outline.CopyFrom(news.face)
                    visit.outline.ClearField("jpeg")
            if visit.alert.person_id or visit.alert.alert_id:
                visits.append((visit, judgment))
        if visits:
            await self._commit(request, visits)
        return response

    async def _commit(
        self, request: api.JudgeTracksRequest, visits: list[tuple[Visit, api.TrackJudgment]]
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


def _case(news: api.TrackNews, generation: int) -> Case:
    """Evidence of another generation is dropped, and the last face is then judged afresh."""
    if news.evidence.generation != generation:
        return Case(news.face, photo=False, final=news.ended, ripe=news.ripe)
    return Case(
        news.face,
        judged=news.judged,
        photo=False,
        final=news.ended,
        ripe=news.ripe,
        evidence=unpack_arrays(news.evidence.arrays),
        listed=news.evidence.listed,
        held_by=dict(news.evidence.held_by),
    )


def _alert(request: api.JudgeTracksRequest, news: api.TrackNews, decision: Decision) -> Alert:
    result = pack_result(news.face, decision)
    return Alert(
        person_id=result.match.person_id,
        score=result.match.score,
        stranger_rate=result.match.stranger_rate,
        close_matches=result.close_matches,
        box=result.box,
        camera=request.query.scope.camera,
        source=request.source,
        frame=news.frame,
        seconds=news.seconds,
        seen_time=timestamp(news.seen) if news.seen else None,
    )
