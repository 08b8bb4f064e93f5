import asyncio
import sys
from contextlib import closing

import standardwebhooks

from stillwatch.settings import Settings
from tests.support.receivers import Webhook, raise_alerts
from tests.support.registry import open_registry
from tests.support.sites import run_command, variables
from tools.processes import Process


def test_events_raised_with_no_server_wait_for_a_flush(tmp_path):
    site = variables(tmp_path) | {"HOOK_PASSWORD": "hunter2"}

    def receivers(*arguments):
        return run_command(site, "receivers", *arguments)

    async def screen():
        async with open_registry(Settings(home=tmp_path)) as registry:
            await raise_alerts(registry, "ann")

    with closing(Webhook()) as hook:
        address = hook.address.replace("//", "//site@")
        added = receivers("add", "desk", address, "--password-env", "HOOK_PASSWORD", "--json")
        assert "receivers flush" in added.stderr
        asyncio.run(screen())
        failed = receivers("flush")
        assert (failed.returncode, "desk: 1 event left" in failed.stderr) == (1, True)
        assert receivers("list").stdout.splitlines()[1].split()[:5] == [
            *("desk", f"http://127.0.0.1:{hook.port}", "all", "all", "1")
        ]
        hook.start()
        assert receivers("test", "desk").stdout == "desk took the event.\n"
        assert receivers("flush", "desk").stdout == "desk has every event.\n"
    verifier = standardwebhooks.Webhook(added.objects[0]["secret"])
    sent = [verifier.verify(body, headers)["type"] for _, headers, body in hook.requests]
    assert sent == ["receiver.tested", "alert.created"]
    assert hook.requests[0][1]["Authorization"] == "Basic c2l0ZTpodW50ZXIy"
    assert receivers("remove", "desk", "--yes", "--json").objects[0]["removed"]


def test_the_registry_loads_no_receiver_s_library_by_itself():
    script = "import sys, stillwatch.registry.service; print('loaded', *sys.modules)"
    loaded = set(Process([sys.executable, "-c", script]).wait_for("loaded").split())
    assert "stillwatch.registry.delivery.worker" in loaded
    assert not loaded & {"httpx", "paho", "nats"}
