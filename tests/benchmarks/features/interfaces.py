"""The four ways to ask a site for a job. Each gives the answers, and its own process's use."""

import http.client
import json
import os
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlencode

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.message import Message

from stillwatch.client import Client
from tests.benchmarks.features.costs import Use, metered
from tools.processes import STILLWATCH

# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = """
import os, sys
use = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(use.ru_utime + use.ru_stime, use.ru_maxrss * 1024 / 1e6)
"""


def command_line(site, job, repeats=1):
    """Start-up hides what repeating would show. A site that is not served is run embedded."""
    command = [*job.command, "--json"] if job.python else job.command
    server = {"STILLWATCH_SERVER": site.addresses["grpc"]} if site.addresses else {}
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, STILLWATCH, *map(str, command)],
        env=os.environ | site.variables | server,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert "stillwatch: " not in done.stderr, done.stderr
    *answers, last = done.stdout.splitlines()
    seconds, peak = map(float, last.split())
    return [*answers, done.stderr], Use(seconds, peak, peak)


def python(site, job, repeats=1):
    with Client(site.addresses["grpc"]) as client:
        return _here(lambda: job.python(client), repeats)


def raw_grpc(site, job, repeats=1):
    def call(name, given):
        method = descriptor_pool.Default().FindMethodByName(
            f"stillwatch.v1.{name}".replace("/", ".")
        )
        streams = method.client_streaming, method.server_streaming
        start = getattr(channel, "_".join("stream" if each else "unary" for each in streams))
        answer = start(
            f"/stillwatch.v1.{name}",
            lambda request: request.SerializeToString(),
            message_factory.GetMessageClass(method.output_type).FromString,
        )(given)
        return list(answer) if method.server_streaming else [answer]

    with grpc.insecure_channel(site.addresses["grpc"]) as channel:
        return _here(lambda: job.calls(call), repeats)


def over_http(site, job, repeats=1):
    def call(name, given):
        query, kind, body = _body(name, given)
        connection.request("POST", f"/api/v1/{name}{query}", body, {"Content-Type": kind})
        response = connection.getresponse()
        answers = [json.loads(line) for line in response.read().splitlines() if line]
        assert response.status == 200, answers
        assert "error" not in answers[-1], answers[-1]
        return answers

    with closing(http.client.HTTPConnection(site.addresses["http"])) as connection:
        return _here(lambda: job.calls(call), repeats)


def _body(name, given):
    """The address's query, the content type and the body."""

    def as_json(request):
        return json_format.MessageToJson(request, indent=None).encode()

    if isinstance(given, Message):
        return "", "application/json", as_json(given)
    if name.endswith("/Screen"):
        query = "?" + urlencode({"request": as_json(next(given))})
        return query, "application/octet-stream", (each.chunk for each in given)
    return "", "application/x-ndjson", (as_json(each) + b"\n" for each in given)


def _here(work, repeats):
    with metered(os.getpid()) as use:
        for _ in range(repeats):
            answers = list(work())
    return answers, use


INTERFACES = {"gRPC": raw_grpc, "Python": python, "HTTP": over_http, "CLI": command_line}
