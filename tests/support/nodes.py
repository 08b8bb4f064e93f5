"""A site as a cluster runs it: three nodes with a NATS server each, and two of every service."""

import time

from tests.support.sites import variables
from tools.processes import STILLWATCH, Process, free_port, nats_server, nats_url

NODES = (
    ("gateway-a", "extractor-a", "registry-a", "fusion-a", "classifier-0/2-a", "encoder-a"),
    ("gateway-b", "registry-b", "classifier-0/2-b", "classifier-1/2-a"),
    ("extractor-b", "fusion-b", "encoder-b", "classifier-1/2-b"),
)
"""No node has both replicas of anything. A classifier's name holds its shard."""


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)


class Nodes:
    def __init__(self, home, database_url):
        self.processes = {}
        self.ended = []
        """The processes that have been stopped or killed, for their logs."""
        self._nats_ports = {f"nats-{n}": (free_port(), free_port()) for n in range(len(NODES))}
        self._gateway_ports = {name: free_port() for name in ("gateway-a", "gateway-b")}
        urls = ",".join(nats_url(port) for port, _ in self._nats_ports.values())
        self._variables = variables(home, database_url=database_url, nats_url=urls, http_port=0)
        self.address = "ipv4:" + ",".join(f"127.0.0.1:{p}" for p in self._gateway_ports.values())
        """Of both gateways. A client goes to whichever is up."""

    def start_all(self):
        self.start(*self._nats_ports)
        self.start(*(name for node in NODES for name in node))

    def named(self, prefix):
        return [name for name in self.processes if name.startswith(prefix)]

    def start(self, *names):
        """Returns once they are all ready."""
        for name in names:
            start = self._start_nats if name in self._nats_ports else self._start_service
            self.processes[name] = start(name)
        for name in names:
            if name in self._nats_ports:
                self.processes[name].wait_for("Server is ready")
            else:
                self.processes[name].ready()

    def signal(self, number, *names):
        for name in names:
            self.processes[name].popen.send_signal(number)

    def end(self, number, *names):
        """Signal them, and return their exit statuses."""
        self.signal(number, *names)
        ending = [self.processes.pop(name) for name in names]
        self.ended += ending
        for process in ending:
            process.popen.wait(40)
        return [process.stop() for process in ending]

    def close(self):
        for process in self.processes.values():
            process.popen.kill()
            process.stop()

    def _start_nats(self, name):
        port, route = self._nats_ports[name]
        others = [f"nats://127.0.0.1:{p}" for _, p in self._nats_ports.values() if p != route]
        cluster = ["--cluster", f"nats://127.0.0.1:{route}", "--routes", ",".join(others)]
        return nats_server(port, "--cluster_name", "stillwatch", *cluster)

    def _start_service(self, name):
        service, place = name.split("-")[:2]
        own = {"STILLWATCH_GRPC_PORT": str(self._gateway_ports.get(name, 0))}
        if service == "classifier":
            own["STILLWATCH_SHARD"] = place
        return Process([STILLWATCH, "serve", service], self._variables | own)
