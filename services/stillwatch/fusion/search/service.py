"""Fusion's two search calls."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.fusion.search.tracks import Tracks
from stillwatch.messages.wire import pack_result
from stillwatch.v1 import fusion_pb2 as api
from stillwatch.v1.internal_pb2 import Snapshot


@dataclass
class Searches:
    matcher: Matcher
    tracks: Tracks
    before_search: Callable[[Snapshot], Awaitable[None]]

    async def MatchFaces(self, request: api.MatchFacesRequest) -> api.MatchFacesResponse:
        query, model = request.query, b""
        await self.before_search(query.snapshot)
        if request.HasField("reference"):
            model = await self.matcher.model_of(query.snapshot, request.reference)
        probes = list(map(Probe, request.faces))
        decisions = await self.matcher(query, probes, model, use_negatives=not model)
        results = list(map(pack_result, request.faces, decisions, strict=True))
        for result, probe in zip(results, probes, strict=True):
            result.suppressed_person_ids.extend(probe.suppressed)
            probe.named([result.match, *result.close_matches])
        return api.MatchFacesResponse(results=results)

    async def MatchTracks(self, request: api.MatchTracksRequest) -> api.MatchTracksResponse:
        await self.before_search(request.query.snapshot)
        return await self.tracks.match(request)
