"""A whole site as one `stillwatch serve` process, on loopback."""

import base64
from contextlib import contextmanager

from tests.support.sites import variables
from tools.processes import STILLWATCH, Process

ANY_PORTS = {"grpc_port": 0, "http_port": 0}


@contextmanager
def serving(home, *services, **settings):
    """Gives the process, which may not be ready yet."""
    process = Process([STILLWATCH, "serve", *services], variables(home, **ANY_PORTS | settings))
    try:
        yield process
    finally:
        process.stop()


def in_base64(path):
    return base64.b64encode(path.read_bytes()).decode()
