"""A site on which jobs are timed."""

import re
import time
from contextlib import closing, contextmanager, nullcontext

from stillwatch.client import Client
from stillwatch.registry.storage.database import Database
from stillwatch.registry.storage.scrubbing import MAX_REWRITE_BYTES
from tests.benchmarks.features.costs import Cost, Use, metered
from tests.benchmarks.features.interfaces import command_line, python
from tests.support.servers import serving
from tests.support.sites import variables


class Site:
    def __init__(self, home, recognizer):
        self.home, self._recognizer = home, recognizer
        self.variables = variables(home)
        self.addresses = self._pid = None

    @contextmanager
    def served(self):
        """As one `stillwatch serve`, which has loaded nothing for any earlier job."""
        with serving(self.home, recognizer=self._recognizer) as server:
            self.addresses, self._pid = server.ready(), server.popen.pid
            try:
                yield self
            finally:
                self.addresses = self._pid = None

    def people(self):
        with Client(self.addresses["grpc"]) as client:
            return [person.person_id for person in client.people()]

    def cost(self, job, interface=None):
        """By default through the Python client, wherever that can do the job."""
        interface = interface or (python if job.python and self.addresses else command_line)
        repeats = 1 if interface is command_line else job.repeats
        answers, cost = self._once(job, interface, 1)
        if repeats > 1:
            # The first call's memory counts, but not its time to load what it needs.
            rounds = (self._once(job, interface, repeats)[1] for _ in range(3))
            warm = sorted(rounds, key=lambda each: each.seconds)[1]
            cost.client.seconds = warm.client.seconds / repeats
            cost.server.seconds = warm.server.seconds / repeats
        text = "\n".join(map(str, answers))
        assert len(re.findall(job.shows, text)) >= job.times, (job.command, text[-2000:])
        return cost

    def _once(self, job, interface, repeats):
        with metered(self._pid) if self._pid else nullcontext(Use()) as server:
            answers, client = interface(self, job, repeats)
            # An erasure may leave a rewrite of the file for later, which is its cost too.
            while self._pid and self._owes_rewrite():
                time.sleep(0.2)
        return answers, Cost(client, server)

    def _owes_rewrite(self):
        with closing(Database(self.home)) as database:
            return database.engines.rewrite_requested(MAX_REWRITE_BYTES)
