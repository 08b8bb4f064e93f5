"""Long watchlists. The templates are synthetic: random unit vectors, beside 100 real people."""

import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import faiss
import numpy as np
import psutil
import psycopg

from stillwatch.arrays import unit
from stillwatch.client import Client
from stillwatch.matching.gallery import Gallery
from stillwatch.messages.wire import pack_model
from stillwatch.recognizers.base import RANKING_LENGTH
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.validation.identifiers import DEFAULT_WATCHLIST, person_key
from tests.benchmarks.figures import Figure, cpu_milliseconds
from tests.support.crowd import enroll_all
from tests.support.postgres import Postgres
from tests.support.resources import datasets_folder, real_models
from tests.support.sites import variables
from tools.processes import Cluster

LENGTH = 128


def run():
    # In a process of its own, so that memory that others have freed does not hide the gallery's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
        million = apart.submit(against_faiss, 1_000_000).result()
    return [*through_services(100_000), *million]


def templates(count, seed=0):
    return unit(np.random.default_rng(seed).standard_normal((count, LENGTH), np.float32))


def through_services(count):
    """gRPC, NATS, PostgreSQL and two shards, each a process. These times are by the clock."""
    lfw = datasets_folder() / "lfw"
    stills = {path.parent.name: path.with_stem("1") for path in sorted(lfw.glob("*/2.jpg"))[:100]}
    with tempfile.TemporaryDirectory() as home, Postgres() as postgres:
        url = postgres.new_database()
        cluster = Cluster(variables(Path(home), database_url=url))
        with closing(cluster), Client(cluster.start_all(shards=2)) as client:
            refused = enroll_all(client, stills)
            photos = {
                person: still.with_stem("2").read_bytes()
                for person, still in stills.items()
                if person not in refused
            }
            add_synthetic_people(url, count - len(photos))
            assert client.status().people == count
            first = next(iter(photos.values()))
            for _ in range(10):
                client.identify(first)
            times, right, needed = [], 0, []
            for person, photo in [*photos.items()] * 3:
                start = time.perf_counter()
                faces = client.identify(photo)
                times.append(1000 * (time.perf_counter() - start))
                right += any(face.match.person_id == person for face in faces)
                needed += [face.threshold for face in faces[:1]]
            needed_alone = client.verify(next(iter(photos)), first).threshold
            halves = restart(cluster, client, "0/2", first)
            whole = restart(cluster, client, "0/1", first)
            memory = psutil.Process(cluster.processes["classifier-0"].popen.pid).memory_info().rss
    people = f"{count:,} people"
    return [
        Figure(f"Identify, 250x250, {people}: median", statistics.median(times), "ms", at_most=30),
        Figure("  95th percentile", float(np.percentile(times, 95)), "ms"),
        Figure("  named rightly", 100 * right / len(times), "%"),
        Figure("  the score needed: median", statistics.median(needed), ""),
        Figure("  against one person", needed_alone, ""),
        Figure("kill -9 of one shard of two, to the next answer", halves, "s", at_most=10),
        Figure(f"start of one shard with all {people}", whole, "s", at_most=10),
        Figure("  its memory", memory / 2**20, "MiB"),
    ]


def restart(cluster, client, place, photo):
    start = time.perf_counter()
    cluster.processes["classifier-0"].popen.kill()
    cluster.processes["classifier-0"].stop()
    cluster.start("classifier-0", {"STILLWATCH_SHARD": place}).ready()
    client.identify(photo)
    return time.perf_counter() - start


def add_synthetic_people(url, count):
    """Straight into the tables, since they have no photos to enroll."""
    ids = [f"synthetic-{number}" for number in range(count)]
    keys = list(map(person_key, ids))
    with psycopg.connect(url) as db:
        moved = db.execute("UPDATE site SET revision = revision + %s RETURNING revision", [count])
        (last,) = moved.fetchone()
        tables = {
            "people (key, person_id, name, search_text, created, updated, reason, expires)": (
                (key, each, "", each, 0, 0, "", 0) for key, each in zip(keys, ids, strict=True)
            ),
            "memberships (key, watchlist_id)": ((key, DEFAULT_WATCHLIST) for key in keys),
            "changes (revision, key)": enumerate(keys, last - count + 1),
            "models (key, generation, model)": (
                (key, 1, pack_model(each)) for key, each in zip(keys, templates(count), strict=True)
            ),
        }
        for table, rows in tables.items():
            with db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        db.execute("ANALYZE")


def against_faiss(count):
    vectors, process = templates(count), psutil.Process()
    deep, pages = Deep({}, real_models()), np.array_split(np.arange(count), count // 10_000)
    gallery, before = Gallery(deep), process.memory_info().rss
    for rows in pages:
        gallery.put_all(list(map(str, rows)), vectors[rows], [[DEFAULT_WATCHLIST]] * len(rows))
    grown = (process.memory_info().rss - before) / 2**20
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(LENGTH + 1)
    for rows in pages:
        index.add(deep.prepare(vectors[rows]))
    figures = [Figure(f"{count:,} people in one gallery", grown, "MiB")]
    for batch in (1, 2, 32):
        cohort = deep.reference.cohort
        probes = cohort.probes(cohort.project(templates(batch, seed=batch)), np.ones(batch))
        # The last column is added to everyone's score alike, so faiss does without it.
        asked = np.ascontiguousarray(probes[:, :-1])
        rankings, _ = gallery.search({"probes": probes})
        found = [[int(each.person_id) for each in ranking] for ranking in rankings]
        assert found == index.search(asked, RANKING_LENGTH)[1].tolist()
        ours = cpu_milliseconds(lambda probes=probes: gallery.search({"probes": probes}), 7)
        theirs = cpu_milliseconds(lambda asked=asked: index.search(asked, RANKING_LENGTH), 7)
        figures += [
            Figure(f"  exact search, {batch} at once", ours, "ms"),
            Figure("    against faiss's flat index", ours / theirs, "times", at_most=1.5),
        ]
    return figures


if __name__ == "__main__":
    # For another number of people: python -m tests.benchmarks.scale 1000000
    for figure in through_services(int(sys.argv[1])):
        print(f"{figure.name}: {figure.value:.4g} {figure.unit}")
