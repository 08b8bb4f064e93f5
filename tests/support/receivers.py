"""Real receivers on loopback: a web server, Mosquitto and NATS, and ways to wait on them."""

import asyncio
import json
import queue
import subprocess
import threading
import time
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import paho.mqtt.client as paho

from stillwatch.registry.delivery.dispatcher import Dispatcher
from stillwatch.v1 import receivers_pb2 as api
from tools.processes import Process, free_port
from tools.programs import program


class Webhook:
    """It is down until started. `answer` gives the status for an event."""

    def __init__(self, answer=lambda event: 204, tls=None):
        self.answer, self.port, self._tls = answer, free_port(), tls
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"
        self.requests = []
        """The path, headers and body of each."""
        self.taken = []
        """The events that it said yes to."""
        self._server = None

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                hook.requests.append((self.path, dict(self.headers), body))
                if (status := hook.answer(json.loads(body))) < 300:
                    hook.taken.append(json.loads(body))
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("location", "/elsewhere")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def close(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def people(self):
        return [event["data"]["person_id"] for event in self.taken]


class Mosquitto:
    """It keeps its subscriber's session on disk, and lets `site` publish under stillwatch/ only."""

    PASSWORD = "hunter2/@"

    def __init__(self, folder, more=""):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self.address = f"mqtt://site:hunter2%2F%40@127.0.0.1:{self.port}"
        (folder / "users").touch(0o600)
        add_user = [program("mosquitto_passwd"), "-b", folder / "users", "site", self.PASSWORD]
        subprocess.run(add_user, check=True)
        (folder / "rights").write_text("user site\ntopic readwrite stillwatch/#\n")
        self._config.write_text(
            # Started by root, it would change to a user who cannot read this folder.
            f"user root\nlistener {self.port} 127.0.0.1\npassword_file {folder}/users\n"
            f"acl_file {folder}/rights\npersistence true\npersistence_location {folder}/\n{more}"
        )
        self.taken, self._process = [], None

    def start(self):
        self._process = Process([program("mosquitto"), "-c", str(self._config)])
        self._process.wait_for(" running")
        subscribed = queue.Queue()
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, "guard", False)
        client.username_pw_set("site", self.PASSWORD)
        client.on_message = lambda _, __, message: self.taken.append(json.loads(message.payload))
        client.on_subscribe = lambda *_: subscribed.put(None)
        client.connect("127.0.0.1", self.port)
        client.subscribe("stillwatch/events", qos=1)
        client.loop_start()
        subscribed.get(timeout=10)
        return self

    def close(self):
        if self._process:
            self._client.disconnect()
            self._client.loop_stop()
            self._process.stop()
            self._process = None


async def until(condition, seconds=20):
    """The condition may be a coroutine function."""
    deadline = time.monotonic() + seconds
    while not (await met if asyncio.iscoroutine(met := condition()) else met):
        assert time.monotonic() < deadline, "it never came about"
        await asyncio.sleep(0.01)


@asynccontextmanager
async def delivering(*registries):
    """Deliver in the background, as a server does."""
    receivers = [each.TestReceiver.__self__ for each in registries]
    work = [Dispatcher(each.database, standalone=False).run_forever() for each in receivers]
    tasks = [*map(asyncio.create_task, work + [each.update_metrics() for each in receivers])]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def add(registry, name, address, **settings):
    request = api.AddReceiverRequest(receiver_id=name, address=address, **settings)
    return await registry.AddReceiver(request)


async def listed(registry):
    found = (await registry.ListReceivers(api.ListReceiversRequest())).receivers
    return {receiver.receiver_id: receiver for receiver in found}


async def flush(registry, name):
    return (await registry.FlushReceiver(api.FlushReceiverRequest(receiver_id=name))).receiver


async def trial(registry, name):
    """What went wrong with a test event, if anything."""
    return (await registry.TestReceiver(api.TestReceiverRequest(receiver_id=name))).error


async def raise_alerts(registry, *ids, **enrollment):
    await registry.enroll(*ids, **enrollment)
    return [await registry.visit(person_id, 100) for person_id in ids]
