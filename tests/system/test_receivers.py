"""A running site, with real faces, whose receivers go down and whose server is killed."""

import asyncio
import time
from contextlib import ExitStack, closing

import pytest
import standardwebhooks

from stillwatch.client import Client
from stillwatch.registry.delivery.dispatcher import POLL_SECONDS
from stillwatch.v1.types_pb2 import Scope
from tests.support.receivers import Mosquitto, Webhook, until
from tests.support.sites import on_nats, run_command, screened, variables
from tools.processes import STILLWATCH, Process

pytestmark = pytest.mark.system

OUTAGE_SECONDS = 60


def test_receivers_that_are_down_for_a_minute_get_every_alert(tmp_path, orl, clip):
    site = variables(tmp_path / "site", grpc_port=0, http_port=0)
    for person in ("s05", "s06"):
        assert run_command(site, "enroll", orl[person][0], "--id", person).returncode == 0
    with ExitStack() as stack:
        hook, steady = (stack.enter_context(closing(Webhook())).start() for _ in range(2))
        broker = stack.enter_context(closing(Mosquitto(tmp_path))).start()
        raised = []

        def serve():
            server = Process([STILLWATCH, "serve"], site)
            stack.callback(server.stop)
            return server, stack.enter_context(Client(server.ready()["grpc"]))

        def screen(camera):
            alerts, _ = screened(client, clip, Scope(camera=camera))
            assert [alert.person_id for alert in alerts] == ["s05", "s06"]
            raised.extend(alert.alert_id for alert in alerts)

        def wait_until_told(*receivers):
            deadline = time.monotonic() + 40
            while not all(told(each) == raised for each in receivers):
                assert time.monotonic() < deadline, [told(each) for each in receivers]
                time.sleep(0.05)

        server, client = serve()
        secret = client.add_receiver("hook", hook.address).secret
        client.add_receiver("steady", steady.address)
        client.add_receiver("broker", broker.address)
        screen("before")
        wait_until_told(hook, broker)

        hook.close(), broker.close()
        back = time.monotonic() + OUTAGE_SECONDS
        screen("during")
        wait_until_told(steady)
        server.popen.kill()
        first, (server, client) = server, serve()
        screen("after the kill")
        wait_until_told(steady)
        time.sleep(max(back - time.monotonic(), 0))
        down = {each.receiver_id: each for each in client.receivers()}
        assert {name: (each.backlog, bool(each.last_error)) for name, each in down.items()} == {
            "broker": (4, True),
            "hook": (4, True),
            "steady": (0, False),
        }

        hook.start(), broker.start()
        wait_until_told(hook, broker)
        print(f"every alert was there {time.monotonic() - back:.1f} s after the outage")
    for _, headers, body in hook.requests:
        standardwebhooks.Webhook(secret).verify(body, headers)
    log = "".join(first.lines + server.lines)
    assert "a delivery failed" in log
    assert "hunter2" not in log
    assert "Traceback" not in log


def told(receiver):
    """Its alerts' ids in order, once repeats of an event are dropped."""
    events = {event["id"]: event for event in list(receiver.taken)}
    return [event["data"]["alert"]["alert_id"] for event in events.values()]


def test_delivery_runs_in_a_process_of_its_own(tmp_path, orl, clip):
    with closing(Webhook().start()) as hook, on_nats(tmp_path, 1, delivery="off") as (client, site):
        site.start("registry-delivery", {"STILLWATCH_DELIVERY": "only"}).ready()
        client.enroll("s05", orl["s05"][0])
        client.add_receiver("hook", hook.address)
        assert "delivery" in {each.service for each in client.status().services}

        site.processes.pop("registry-delivery").stop()
        (alert,), _ = screened(client, clip)
        time.sleep(POLL_SECONDS + 1)
        assert not hook.requests

        site.start("registry-delivery", {"STILLWATCH_DELIVERY": "only"}).ready()
        (later,), _ = screened(client, clip, Scope(camera="yard"))
        asyncio.run(until(lambda: told(hook) == [alert.alert_id, later.alert_id]))
