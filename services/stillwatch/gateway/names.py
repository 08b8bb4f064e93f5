"""Adding people's names to matches. The shards know only ids."""

from collections.abc import Sequence

from stillwatch.bus.bus import Bus
from stillwatch.gateway.retrying import retry_transient
from stillwatch.limits import MAX_PAGE_SIZE
from stillwatch.v1.people_pb2 import ListPeopleRequest
from stillwatch.v1.people_pb2_grpc import PeopleServiceStub
from stillwatch.v1.types_pb2 import Match


class Names:
    def __init__(self, bus: Bus) -> None:
        self._registry = PeopleServiceStub(bus.channel())

    async def add(self, matches: Sequence[Match]) -> None:
        for start in range(0, len(matches), MAX_PAGE_SIZE):
            await self._add(matches[start : start + MAX_PAGE_SIZE])

    async def _add(self, matches: Sequence[Match]) -> None:
        ids = {match.person_id for match in matches}
        request = ListPeopleRequest(person_ids=ids, page_size=len(ids))
        found = await retry_transient(lambda: self._registry.ListPeople(request))
        names = {person.person_id: person.name for person in found.people}
        for match in matches:
            match.name = names.get(match.person_id, "")
