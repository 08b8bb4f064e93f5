"""Alerts on PostgreSQL, with and without the heartbeats of 1,000 cameras on 100 extractors.

The load is made in the registry's own process, and calls its handlers without the bus.
"""

import asyncio
import itertools
import os
import statistics
import tempfile
import time
from contextlib import asynccontextmanager

import uvloop

from stillwatch.extractor.backlog import COUNT_SECONDS
from stillwatch.extractor.leasing import HEARTBEAT_SECONDS
from stillwatch.runtime import heartbeat
from stillwatch.settings import Settings
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.alerts_pb2 import Alert
from stillwatch.v1.cameras_pb2 import ApplyCamerasRequest, Camera, CameraStatus
from stillwatch.v1.leases_pb2 import RenewLeasesRequest
from stillwatch.v1.replicas_pb2 import AnnounceReplicasRequest
from tests.benchmarks.figures import Figure
from tests.support.postgres import Postgres
from tests.support.receivers import add
from tests.support.registry import open_registry
from tools.processes import free_port

CAMERAS, EXTRACTORS, PEOPLE = 1000, 100, 1000
ROUNDS, ROUND_SECONDS = 3, 6
CONCURRENT_CALLS = 200
PICTURE = os.urandom(8000)


def run():
    with tempfile.TemporaryDirectory() as home, Postgres() as postgres:
        return uvloop.run(_figures(Settings(home=home, database_url=postgres.new_database())))


class Load:
    def __init__(self, registry):
        self.registry = registry
        self.running = {f"extractor-{number}": {} for number in range(EXTRACTORS)}
        self.renewals = []
        """How long each took, in seconds."""
        self._turns = itertools.count()

    async def fill(self):
        await self.registry.enroll(*map(str, range(PEOPLE)))
        # Each alert then writes its event too. Nothing sends the events here.
        await add(self.registry, "hook", f"http://127.0.0.1:{free_port()}")
        for number in range(EXTRACTORS):
            await self.renew(number)
        cameras = (Camera(camera_id=str(n), address="rtsp://127.0.0.1") for n in range(CAMERAS))
        await self.registry.ApplyCameras(ApplyCamerasRequest(cameras=cameras))
        for number in range(2 * EXTRACTORS):
            await self.renew(number % EXTRACTORS)
        assert {len(each) for each in self.running.values()} == {CAMERAS // EXTRACTORS}
        self.renewals.clear()

    async def renew(self, number):
        name, start = f"extractor-{number}", time.perf_counter()
        request = RenewLeasesRequest(extractor=name, running=self.running[name])
        cameras = (await self.registry.RenewLeases(request)).cameras
        self.running[name] = {each.camera_id: CameraStatus(cost=0.1) for each in cameras}
        self.renewals.append(time.perf_counter() - start)

    async def announce(self, number):
        request = AnnounceReplicasRequest(name=str(number), replicas=[{"service": "extractor"}])
        await self.registry.AnnounceReplicas(request)

    async def count(self, number):
        await self.registry.CountPassersBy(api.CountPassersByRequest(count=1))

    @asynccontextmanager
    async def heartbeats(self):
        """Every extractor's and camera's periodic calls, spread evenly over their periods."""

        async def repeat(call, number, callers, seconds):
            await asyncio.sleep(seconds * number / callers)
            while True:
                await asyncio.gather(call(number), asyncio.sleep(seconds))

        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(repeat(call, number, callers, seconds))
                for call, callers, seconds in (
                    (self.renew, EXTRACTORS, HEARTBEAT_SECONDS),
                    (self.announce, EXTRACTORS, heartbeat.HEARTBEAT_SECONDS),
                    (self.count, CAMERAS, COUNT_SECONDS),
                )
                for number in range(callers)
            ]
            yield
            for task in tasks:
                task.cancel()

    async def alerts(self, pause=0):
        """One caller's new alerts for a round, as the seconds that each took to commit."""
        delays, end = [], time.perf_counter() + ROUND_SECONDS
        while (start := time.perf_counter()) < end:
            turn = next(self._turns)
            match = Alert(person_id=str(turn % PEOPLE), camera=str(turn % CAMERAS))
            visit = api.Visit(alert=match, picture=PICTURE, first_seen=turn, last_seen=turn)
            request = api.RecordVisitsRequest(place=str(turn), visits=[visit])
            assert (await self.registry.RecordVisits(request)).alerts[0].alert_id
            delays.append(time.perf_counter() - start)
            await asyncio.sleep(pause)
        return delays

    async def flood(self):
        """Alerts a second, and the cores that the registry used for them."""
        start, cpu = time.perf_counter(), time.process_time()
        callers = await asyncio.gather(*(self.alerts() for _ in range(CONCURRENT_CALLS)))
        seconds = time.perf_counter() - start
        return sum(map(len, callers)) / seconds, (time.process_time() - cpu) / seconds


async def _figures(settings):
    delays, floods = {"without": [], "with": []}, {"without": [], "with": []}
    async with open_registry(settings) as registry:
        load = Load(registry)
        await load.fill()
        # The rounds alternate, so that the growing tables slow both cases alike.
        for _ in range(ROUNDS):
            delays["without"] += await load.alerts(pause=0.02)
            floods["without"].append(await load.flood())
            async with load.heartbeats():
                delays["with"] += await load.alerts(pause=0.02)
                floods["with"].append(await load.flood())
    figures = [Figure("an extractor's heartbeat, 99th percentile", _ms(load.renewals, 99), "ms")]
    for case in delays:
        rate, cores = map(statistics.fmean, zip(*floods[case], strict=True))
        figures += [
            Figure(f"an alert {case} heartbeats, median", _ms(delays[case], 50), "ms"),
            Figure(f"an alert {case} heartbeats, 99th percentile", _ms(delays[case], 99), "ms"),
            Figure(f"alerts committed {case} heartbeats", rate, "a second", at_least=1000),
            Figure(f"the registry's CPU at that rate, {case} heartbeats", cores, "cores"),
        ]
    return figures


def _ms(seconds, percentile):
    return 1000 * statistics.quantiles(seconds, n=100, method="inclusive")[percentile - 1]
