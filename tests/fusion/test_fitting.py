"""A rebuild fits several steps at once, on every core and every encoder."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from stillwatch.encoder import service as encoder
from stillwatch.fusion.rebuild import fitting
from stillwatch.recognizers.deep import RECOGNIZER as DEEP
from stillwatch.registry.generations import generations
from tests.support.copies import copy_people
from tests.support.nodes import wait_until
from tests.support.passers_by import rebuilt
from tests.support.sites import embedded, on_nats


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, orl):
    home = tmp_path_factory.mktemp("home")
    with embedded(home) as client:
        for person, photos in (("s05", 1), ("s06", 3), ("s10", 1)):
            for photo in orl[person][:photos]:
                client.enroll(person, photo, force=True)
    return home


@pytest.fixture
def home(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "home")


def models_of(home):
    with closing(sqlite3.connect(home / "stillwatch.db")) as db:
        return dict(db.execute("SELECT key, model FROM models"))


def test_a_rebuild_fills_the_cores_but_a_search_does_not_wait_for_it(home, orl, monkeypatch):
    copy_people(home, 40)
    before, encode = models_of(home), DEEP.encode
    held, release = [], threading.Event()

    def held_encode(self, faces, channels):
        if len(faces) > 1:
            held.append(len(faces))
            assert release.wait(120)
        return encode(self, faces, channels)

    monkeypatch.setattr(DEEP, "encode", held_encode)
    monkeypatch.setattr(encoder, "CORES", 2)
    monkeypatch.setattr(fitting, "STEPS_PER_ENCODER", 4)
    monkeypatch.setattr(generations, "PEOPLE_PER_STEP", 4)
    with embedded(home) as client, ThreadPoolExecutor() as threads:
        rebuilding = threads.submit(rebuilt, client)
        try:
            wait_until(lambda: len(held) >= 2, "two calls at once")
            assert client.verify("s05", orl["s05"][1]).HasField("match")
            assert len(held) == 2
        finally:
            release.set()
        assert rebuilding.result().number == 2
    # The recognizer is the same, so a model that went to the wrong person would show.
    assert models_of(home) == before


def test_a_rebuild_is_shared_among_the_encoders(home):
    def calls_answered(process):
        metrics = httpx.get(f"http://{process.ready()['http']}/metrics", trust_env=False).text
        counters = (x for x in metrics.splitlines() if x.startswith("stillwatch_calls_total"))
        return sum(float(each.split()[-1]) for each in counters if "/Encode" in each)

    # NATS picks a replica at random, so it takes this many calls to be sure of using both.
    copy_people(home, 170)
    before = models_of(home)
    with on_nats(home, shards=1) as (client, cluster):
        encoders = [cluster.processes["encoder"], cluster.start("encoder-b")]
        encoders[1].ready()
        assert rebuilt(client).number == 2
        assert all(map(calls_answered, encoders))
    assert models_of(home) == before
