"""Whole sites for tests: embedded, or as separate processes on NATS."""

import json
import os
import subprocess
from contextlib import closing, contextmanager

from stillwatch.client import Client
from stillwatch.runtime.assembly import embedded_site
from stillwatch.settings import Settings
from tests.support.resources import real_models
from tools.processes import STILLWATCH, Cluster, Process


def variables(home, **settings):
    """The environment of a site in `home`. Settings go by their names in lower case."""
    given = {"home": home, "models": real_models().folder, **settings}
    return {f"STILLWATCH_{name.upper()}": str(value) for name, value in given.items()}


@contextmanager
def embedded(home, **settings):
    """Gives a client."""
    given = Settings(**{"home": home, "models": real_models().folder, **settings})
    with embedded_site(given) as address, Client(address) as client:
        yield client


@contextmanager
def on_nats(home, shards=2, **settings):
    """Gives a client, and the cluster."""
    cluster = Cluster(variables(home, **settings))
    with closing(cluster), Client(cluster.start_all(shards)) as client:
        yield client, cluster


def run_command(environment, *arguments, stdin=""):
    """The finished `stillwatch` process. With --json, its `objects` are what it printed."""
    done = subprocess.run(
        [STILLWATCH, *map(str, arguments)],
        env=os.environ | environment,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    if "--json" in arguments:
        done.objects = [json.loads(line) for line in done.stdout.splitlines()]
    return done


def screened(client, source, *arguments, **options):
    """A screening's alerts, and its summary."""
    events = list(client.screen(source, *arguments, **options))
    return [event.alert for event in events if event.HasField("alert")], events[-1].summary


@contextmanager
def served(home, **settings):
    """Gives the `grpc` and `http` addresses of a `stillwatch serve`, which checks keys."""
    ports = {"grpc_port": 0, "http_port": 0}
    process = Process([STILLWATCH, "serve"], variables(home, **ports | settings))
    try:
        yield process.ready()
    finally:
        process.stop()
