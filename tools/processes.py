"""Running NATS and the services as separate processes on this machine."""

import itertools
import json
import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from stillwatch.runtime import SERVICES
from tools.programs import program

STILLWATCH = str(Path(sys.executable).with_name("stillwatch"))
PORTS = itertools.cycle(random.SystemRandom().sample(range(20_000, 32_000), 12_000))
NATS_CONFIG = str(Path(__file__).with_name("nats.conf"))
NATS_PASSWORD = f"p{secrets.token_hex(16)}"
"""NATS would read one that starts with a digit as a number."""


def free_port() -> int:
    """From below the range of outgoing connections, which could take it during a restart."""
    while True:
        port = next(PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Process:
    """A program whose output is kept, line by line."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str] = {},
        echo: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.lines: list[str] = []
        # A session of its own keeps a terminal's Ctrl-C from stopping NATS before its clients.
        self.popen = subprocess.Popen(
            command,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=[echo], daemon=True)
        self._reader.start()

    def wait_for(self, text: str, seconds: float = 90) -> str:
        """The first line that holds `text`."""
        deadline = time.monotonic() + seconds
        while True:
            ended = not self._reader.is_alive() or time.monotonic() > deadline
            if line := next((line for line in self.lines if text in line), None):
                return line
            if ended:
                raise RuntimeError(f"{self.popen.args!r} never said {text}:\n{''.join(self.lines)}")
            time.sleep(0.02)

    def ready(self) -> dict[str, Any]:
        """A service's `grpc` and `http` addresses, once it takes calls."""
        return dict(json.loads(self.wait_for('"event": "ready"')))

    def stop(self) -> int:
        self.popen.send_signal(signal.SIGCONT)
        self.popen.terminate()
        try:
            self.popen.wait(20)
        except subprocess.TimeoutExpired:
            self.popen.kill()
        self._reader.join(5)
        return self.popen.wait()

    def _read(self, echo: Callable[[str], None]) -> None:
        assert self.popen.stdout
        with self.popen.stdout as output:
            for line in output:
                self.lines.append(line)
                echo(line)


def nats_server(port: int, *options: str) -> Process:
    command = [program("nats-server"), "-c", NATS_CONFIG, "-p", str(port), *options]
    return Process(command, {"NATS_PASSWORD": NATS_PASSWORD})


def nats_url(port: int) -> str:
    return f"nats://stillwatch:{NATS_PASSWORD}@127.0.0.1:{port}"


class Cluster:
    """The six services on one NATS server, by name. Shards are `classifier-0` and so on."""

    def __init__(
        self, variables: Mapping[str, str], echo: Callable[[str], None] = lambda line: None
    ) -> None:
        self.processes: dict[str, Process] = {}
        self.nats_port = free_port()
        self.variables = {
            "STILLWATCH_NATS_URL": nats_url(self.nats_port),
            "STILLWATCH_GRPC_PORT": "0",
            "STILLWATCH_HTTP_PORT": "0",
            **variables,
        }
        self._echo = echo

    def start_all(self, shards: int = 2, gateway: Mapping[str, str] = {}) -> str:
        """Returns the gateway's address once everything is ready."""
        self.start_nats()
        for service in SERVICES:
            if service != "classifier":
                self.start(service, gateway if service == "gateway" else {})
        for index in range(shards):
            self.start(f"classifier-{index}", {"STILLWATCH_SHARD": f"{index}/{shards}"})
        ready = {name: each.ready() for name, each in self.processes.items() if name != "nats"}
        return str(ready["gateway"]["grpc"])

    def start_nats(self) -> None:
        self.processes["nats"] = nats_server(self.nats_port)
        self.processes["nats"].wait_for("Server is ready")

    def start(self, name: str, variables: Mapping[str, str] = {}) -> Process:
        """`name` is a service's, with anything after a dash to tell replicas apart."""
        command = [STILLWATCH, "serve", name.partition("-")[0]]
        self.processes[name] = Process(command, {**self.variables, **variables}, self._echo)
        return self.processes[name]

    def close(self) -> None:
        """The gateway drains first, while all that it needs is still there."""
        last = ["registry", "nats"]
        middle = [name for name in self.processes if name not in ("gateway", *last)]
        for names in (["gateway"], middle, *([name] for name in last)):
            stopping = [self.processes.pop(name) for name in names if name in self.processes]
            for process in stopping:
                process.popen.terminate()
            for process in stopping:
                process.stop()
