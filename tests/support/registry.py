"""A registry alone on a bus of its own, with short ways to fill it."""

from contextlib import asynccontextmanager

from stillwatch.runtime.assembly import assembled
from stillwatch.settings import Settings
from stillwatch.v1 import records_pb2
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.alerts_pb2 import Alert, ListAlertsRequest
from stillwatch.v1.internal_pb2 import Face
from stillwatch.v1.people_pb2 import ListPeopleRequest, Person
from stillwatch.v1.reviews_pb2 import ListNegativesRequest, ReviewAlertsRequest


@asynccontextmanager
async def open_registry(settings: Settings):
    async with assembled(["registry"], settings) as (bus, services):
        await bus.serve(services["registry"].on_bus)
        yield Registry(bus, services["registry"], settings)


class Registry:
    """Each of the registry's calls is a method."""

    def __init__(self, bus, service, settings):
        self.bus, self.service, self.settings = bus, service, settings
        for endpoint in service.on_bus:
            for method in endpoint.methods:
                setattr(self, method.path.rpartition("/")[2], method.handler)

    async def snapshot(self):
        return (await self.ReadLayout(api.ReadLayoutRequest())).layout.snapshot

    async def enroll(self, *ids, name="", watchlists=("default",), model=None):
        """Add people or write them afresh. Unless given, the model is the id's bytes."""
        found = await self.ReadRecords(records_pb2.ReadRecordsRequest(person_ids=ids))
        known = {record.person.person_id: record for record in found.records}
        request = records_pb2.WriteRecordsRequest(generation=found.query.snapshot.generation)
        for person_id in ids:
            record = known.get(person_id, records_pb2.Record(person=Person(person_id=person_id)))
            record.person.name, record.person.watchlists[:] = name, watchlists
            record.faces.append(Face(jpeg=b"face of " + person_id.encode()))
            record.model = model(person_id) if model else person_id.encode()
            request.records.append(record)
        return await self.WriteRecords(request)

    async def ids(self, **terms):
        page = await self.ListPeople(ListPeopleRequest(**terms))
        return [person.person_id for person in page.people]

    async def visit(self, person_id, first, last=None, camera="door", watchlists=(), **fields):
        """The alert of a sighting between those times."""
        match = Alert(person_id=person_id, camera=camera, **fields)
        visit = api.Visit(alert=match, picture=b"seen", first_seen=first, last_seen=last or first)
        request = api.RecordVisitsRequest(place=camera, watchlists=watchlists, visits=[visit])
        return (await self.RecordVisits(request)).alerts[0]

    async def alerts(self, **terms):
        return list((await self.ListAlerts(ListAlertsRequest(**terms))).alerts)

    async def review(self, decision, *alerts, note=""):
        """The alerts as they are afterward."""
        ids = [alert.alert_id for alert in alerts]
        request = ReviewAlertsRequest(alert_ids=ids, decision=decision, note=note)
        return list((await self.ReviewAlerts(request)).alerts)

    async def negatives(self, **terms):
        """Their alerts' ids."""
        page = await self.ListNegatives(ListNegativesRequest(**terms))
        return [negative.alert.alert_id for negative in page.negatives]

    async def begin(self, holder="builder", options="{}"):
        """A lease on a new generation."""
        await self.BeginGeneration(api.BeginGenerationRequest(recognizer="deep", options=options))
        claim = api.LeaseGenerationRequest(lease=api.Lease(holder=holder))
        number = (await self.LeaseGeneration(claim)).generation.number
        return api.Lease(generation=number, holder=holder)

    async def advance(self, lease, records=(), model=lambda person_id: b"refitted"):
        """Store models for the records. Returns those to fit next."""
        request = api.AdvanceGenerationRequest(lease=lease)
        for each in records:
            fitted = model(each.person.person_id)
            request.fitted.add(person=each.person, revision=each.revision, model=fitted)
        return list((await self.AdvanceGeneration(request)).unfitted)
