"""A real PostgreSQL server on loopback, in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tools.processes import free_port
from tools.programs import program


class Postgres:
    """`with Postgres() as server: url = server.new_database()`"""

    def __init__(self):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="stillwatch-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._running = False

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "--username=stillwatch", "--auth=trust", "--locale=C.UTF-8", "--no-sync"
        )
        self.start()
        return self

    def __exit__(self, *_):
        if self._running:
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "--wait", f"--log={self._folder}/log", f"--options={options}")
        self._running = True

    def stop(self):
        """As in a crash: only what has reached the write-ahead log is there afterwards."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")
        self._running = False

    def new_database(self, name=""):
        """An empty database's URL."""
        name = name or f"site_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return self._url(name)

    def _url(self, name):
        return f"postgresql://stillwatch@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        command = [program(name), f"--pgdata={self._folder}/data", *arguments]
        # Popen's own `user` would fork, which is not safe beside gRPC's threads.
        prefix = [program("runuser"), "--user", self._user, "--"] if self._user else []
        done = subprocess.run([*prefix, *command], cwd=self._folder, capture_output=True, text=True)
        log = self._folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")
