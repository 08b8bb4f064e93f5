"""What a job costs its client and its server, on Linux."""

import re
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.benchmarks.figures import Figure

NOISE = 1.2
"""Times vary by a fifth from run to run."""

UNSEEN_MEGABYTES = 25
"""About this much is found among what a process has freed, so a smaller need cannot be measured."""


@dataclass
class Use:
    """One process's. Seconds are of CPU; memory is resident, in MB."""

    seconds: float = 0
    peak: float = 0
    added: float = 0


@dataclass
class Cost:
    client: Use
    server: Use = field(default_factory=Use)

    @property
    def seconds(self):
        return self.client.seconds + self.server.seconds

    @property
    def added(self):
        return max(self.client.added + self.server.added, UNSEEN_MEGABYTES)

    def figure(self, name):
        parts = [f"client {self.client.seconds / self.seconds:.0%}, +{self.client.added:.0f} MB"]
        if self.server.peak:
            parts.append(f"server +{self.server.added:.0f} to {self.server.peak:.0f} MB")
        return Figure(name, 1000 * self.seconds, f"CPU ms ({'; '.join(parts)})")


def growth(usual, tenfold, job_growth):
    """From the usual size to ten times that, against the job's own growth."""
    for name, grown in (
        ("time", tenfold.seconds / usual.seconds),
        ("memory", tenfold.added / usual.added),
    ):
        unit = f"times; the job, {job_growth}"
        yield Figure(f"  growth in {name}", grown, unit, at_most=NOISE * job_growth)


@contextmanager
def metered(pid):
    """Gives a `Use`, which is filled in at the end."""
    process, use = Path(f"/proc/{pid}"), Use()
    # What clock_getcpuclockid(3) gives. /proc counts only in hundredths of a second.
    clock = ~pid << 3 | 2

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024 / 1e6

    (process / "clear_refs").write_text("5")  # The peak starts again from what is resident.
    resident, start = peak(), time.clock_gettime(clock)
    yield use
    use.seconds, use.peak = time.clock_gettime(clock) - start, peak()
    use.added = max(use.peak - resident, 0)
