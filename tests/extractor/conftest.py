import asyncio
from contextlib import asynccontextmanager

import pytest

from stillwatch.errors import UnavailableError
from stillwatch.runtime import SERVICES
from stillwatch.runtime.assembly import assembled
from stillwatch.settings import Settings
from stillwatch.v1.bus_pb2 import Call
from tests.support.sites import embedded


class Site:
    """All the services on one bus, on which those named in `down` do not answer."""

    def __init__(self, client, bus, services, settings):
        self.client, self.bus, self.services, self.settings = client, bus, services, settings
        self.down, self.delay = (), 0
        self.refused, self.calls = set(), []
        """The services that were called while down, and the method of every other call."""
        request = bus.transport.request

        async def faulty(subject, message):
            service = subject.split(".")[1]
            if service in self.down:
                self.refused.add(service)
                raise UnavailableError("it is not running")
            if service != "peer":
                self.calls.append(Call.FromString(message).method.rpartition("/")[2])
            await asyncio.sleep(self.delay if service == "fusion" else 0)
            return await request(subject, message)

        bus.transport.request = faulty

    def alerted(self):
        """Oldest first."""
        return [alert.person_id for alert in self.client.alerts()][::-1]

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    @asynccontextmanager
    async def running(self, work):
        task = asyncio.create_task(work)
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


@pytest.fixture
async def site(tmp_path, models, orl):
    """s05 and s06 are listed. Its client has a second set of services, on the same database."""
    settings = Settings(home=tmp_path / "home", models=models.folder)
    with embedded(settings.home) as client:
        client.enroll("s05", orl["s05"][0])
        client.enroll("s06", orl["s06"][0], watchlists=["vip"])
        async with assembled(SERVICES, settings) as (bus, services):
            for service in services.values():
                await bus.serve(service.on_bus)
            yield Site(client, bus, services, settings)
