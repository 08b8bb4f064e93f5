"""An embedded site's rebuild on one core and on two. These times are by the clock.

For another number of people: python -m tests.benchmarks.rebuild 2000
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

from tests.benchmarks.figures import Figure, median_seconds
from tests.support.copies import copy_people
from tests.support.passers_by import rebuilt
from tests.support.sites import embedded
from tools.samples import orl_people

SEARCH_PAUSE_SECONDS = 3


def run(count=10_000):
    photos = {person: paths[0] for person, paths in list(orl_people().items())[:10]}
    cores = sorted(os.sched_getaffinity(0))
    assert len(cores) >= 2, "this benchmark needs two cores"
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        with embedded(home) as client:
            for person, photo in photos.items():
                client.enroll(person, photo)
        copy_people(home, count - len(photos))
        probe = next(iter(photos.values()))
        one, _, _, _ = on_cores(cores[:1], shutil.copytree(home, f"{home}-copy"), count, probe)
        two, busy, idle_search, search = on_cores(cores[:2], home, count, probe)
    return [
        Figure(f"rebuild of {count:,} people, one core", one, "s"),
        Figure("  two cores", two, "s"),
        Figure("  speedup", one / two, "times", at_least=1.7),
        Figure("  cores busy, of two", busy, ""),
        Figure("Identify on two cores, idle: median", 1000 * idle_search, "ms"),
        Figure("  during the rebuild", 1000 * search, "ms"),
    ]


def on_cores(cores, *arguments):
    """Time a rebuild in a new process, which inherits this thread's affinity from its start."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(timed_rebuild, *arguments).result()
    finally:
        os.sched_setaffinity(0, before)


def timed_rebuild(home, count, photo):
    """Its seconds, the cores that it kept busy, and a search's seconds before it and during it."""
    threadpool_limits(1)
    searches, done = [], threading.Event()

    def keep_searching():
        while not done.wait(SEARCH_PAUSE_SECONDS):
            searches.append(median_seconds(lambda: client.identify(photo), 1))

    with embedded(home) as client:
        idle_search = median_seconds(lambda: client.identify(photo), 9)
        searcher = threading.Thread(target=keep_searching)
        searcher.start()
        start, cpu_start = time.perf_counter(), time.process_time()
        try:
            assert rebuilt(client).number == 2
            seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        finally:
            done.set()
            searcher.join()
        assert client.status().people == count
    return seconds, cpu_seconds / seconds, idle_search, median(searches or [float("nan")])


if __name__ == "__main__":
    for figure in run(int(sys.argv[1])):
        print(f"{figure.name}: {figure.value:.4g} {figure.unit}")
