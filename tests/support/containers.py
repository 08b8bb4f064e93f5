"""Containers' own commands and environments, run as processes on this machine.

Each host gets a loopback address to itself, so ports stay as written. What a container runtime
would supply is translated: host names, the addresses to listen on, and the paths of volumes.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.support.resources import real_models
from tools.processes import STILLWATCH, Process
from tools.programs import program

# What PostgreSQL's image does with its variables.
POSTGRES_ENTRYPOINT = """
PATH=$1:$PATH
initdb --no-sync --locale=C.UTF-8 --auth=scram-sha-256 --username="$POSTGRES_USER" \
  --pwfile=<(echo "$POSTGRES_PASSWORD")
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
exec postgres -c listen_addresses=127.0.0.1 -c unix_socket_directories=
"""


@dataclass
class Container:
    host: str
    image: str
    command: list[str]
    environment: dict[str, str]
    volumes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The text of each file in a volume, by where the volume is mounted."""


class Machine:
    def __init__(self, host_of):
        """`host_of` looks up a name, as DNS would."""
        self._host_of = host_of
        self._network = f"127.{random.randrange(1, 255)}.{random.randrange(256)}"
        self._addresses = {}
        self._started = []
        # Not under pytest's own folder, which PostgreSQL's user could not enter.
        self._folder = Path(tempfile.mkdtemp(prefix="stillwatch-containers-"))
        self._folder.chmod(0o755)

    def address(self, host):
        return self._addresses.setdefault(host, f"{self._network}.{len(self._addresses) + 1}")

    def start(self, container):
        root = Path(tempfile.mkdtemp(dir=self._folder))
        for mount, files in container.volumes.items():
            (folder := root / mount.lstrip("/")).mkdir(parents=True)
            for name, text in files.items():
                (folder / name).write_text(self._local(text, container.host))

        def local(text):
            mounted = any(Path(text).is_relative_to(mount) for mount in container.volumes)
            return f"{root}{text}" if mounted else self._local(text, container.host)

        (executable, *arguments), defaults = self._image(container, root)
        variables = {name: local(value) for name, value in container.environment.items()}
        self._started.append(Process([executable, *map(local, arguments)], defaults | variables))
        return self._started[-1]

    def execute(self, container, command):
        """What a `stillwatch` command prints, with a container's environment and volumes."""
        process = self.start(replace(container, command=command[1:]))
        process.popen.wait(120)
        assert (command[0], process.stop()) == ("stillwatch", 0), process.lines
        return process.lines

    def certified(self, script):
        """The script for a certificate, with every host's address where it has loopback's."""
        addresses = (f"IP:{self._network}.{host}" for host in range(1, 100))
        return script.replace("IP:127.0.0.1", ",".join(addresses))

    def succeeds(self, host, command):
        """Whether a probe's command does, on that host."""
        name, *arguments = (self._local(each, host) for each in command)
        path = sys.executable if name == "python" else program(name)
        return subprocess.run([path, *arguments], capture_output=True).returncode == 0

    def close(self):
        # PostgreSQL stops, with all its children, once its clients have gone.
        for process in self._started:
            process.popen.terminate()
        for process in self._started:
            process.stop()
        shutil.rmtree(self._folder)

    def _local(self, text, host):
        text = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", self.address(host), text)
        return re.sub(
            r"(?<=@)[a-z][\w.-]*(?=:\d)", lambda m: self.address(self._host_of(m[0])), text
        )

    def _image(self, container, root):
        """The command, and the variables that the image itself would set."""
        name = container.image.partition(":")[0]
        if name == "stillwatch":
            assert "/tmp" in container.volumes, "the root file system is read-only"
            return [STILLWATCH, *container.command], {
                "STILLWATCH_MODELS": str(real_models().folder),
                "STILLWATCH_HOME": "/dev/null/read-only",
                "TMPDIR": str(root / "tmp"),
                # Here it listens on loopback. This makes it ask for keys as it would on 0.0.0.0.
                "STILLWATCH_TLS_PROXY": str("STILLWATCH_TLS_CERT" in container.environment),
            }
        if name == "nats":
            return [program(container.command[0]), *container.command[1:]], {}
        assert (name, container.command) == ("postgres", [])
        user = []
        if os.geteuid() == 0:
            user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
            for path in (root, *root.rglob("*")):
                shutil.chown(path, "nobody")
        programs = str(Path(program("initdb")).parent)
        return [*user, "env", "--chdir=/", "bash", "-ec", POSTGRES_ENTRYPOINT, "-", programs], {}
