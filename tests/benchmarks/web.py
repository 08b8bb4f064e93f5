"""One call over HTTP beside the same call over gRPC, against one server."""

import http.client
import json
import tempfile
from contextlib import closing

import psutil

from stillwatch.client import Client
from tests.benchmarks.figures import Figure, median_seconds
from tests.support import crowd
from tests.support.resources import datasets_folder
from tests.support.servers import in_base64, serving

CALLS = 200


def run():
    listed = crowd.fillers(datasets_folder(), 100)
    probe = listed["p0001"]
    with (
        tempfile.TemporaryDirectory() as home,
        serving(home) as server,
        Client(server.ready()["grpc"]) as client,
        closing(http.client.HTTPConnection(server.ready()["http"])) as connection,
    ):

        def over_http():
            body = json.dumps({"photo": in_base64(probe)}).encode()
            path = "/api/v1/RecognitionService/Identify"
            connection.request("POST", path, body, {"Content-Type": "application/json"})
            assert json.load(connection.getresponse())["faces"]

        crowd.enroll_all(client, listed)
        process = psutil.Process(server.popen.pid)
        for name, call in (("gRPC", lambda: client.identify(probe)), ("HTTP", over_http)):
            median_seconds(call, 50)
            before = sum(process.cpu_times()[:2])
            seconds = median_seconds(call, CALLS)
            spent = (sum(process.cpu_times()[:2]) - before) / CALLS
            yield Figure(f"Identify over {name}", 1000 * seconds, "ms")
            yield Figure("  in the server", 1000 * spent, "CPU ms")
