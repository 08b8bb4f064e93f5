"""Does in one call all that Identify needs of the registry."""

from contextlib import suppress
from dataclasses import dataclass

from stillwatch.errors import StillwatchError
from stillwatch.registry.access.audit import Audit
from stillwatch.registry.access.keys import Keys
from stillwatch.registry.queries import Queries
from stillwatch.v1 import admission_pb2 as api
from stillwatch.v1.registry_pb2 import PrepareQueryRequest


@dataclass
class SearchAdmission:
    keys: Keys
    audit: Audit
    queries: Queries

    async def AdmitSearch(self, request: api.AdmitSearchRequest) -> api.AdmitSearchResponse:
        unconfirmed = request.HasField("keys")
        if unconfirmed and request.keys != await self.keys.ReadKeys(api.ReadKeysRequest()):
            return api.AdmitSearchResponse(keys_changed=True)
        await self.audit.AppendAudit(request.audit)
        with suppress(StillwatchError):
            prepared = await self.queries.PrepareQuery(PrepareQueryRequest(scope=request.scope))
            return api.AdmitSearchResponse(query=prepared.query)
        return api.AdmitSearchResponse()
