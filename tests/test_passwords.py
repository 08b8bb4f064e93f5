"""A camera's password, wherever its address has it, shows nowhere."""

import time
from urllib.request import urlopen

import pytest

from stillwatch.client import Client
from stillwatch.errors import InvalidInputError
from stillwatch.v1.cameras_pb2 import Camera
from tests.support.scripted_camera import scripted_camera
from tests.support.sites import run_command, variables
from tools.processes import STILLWATCH, Process

SECRET = "hunter2"


def test_no_log_error_metric_reply_or_audit_entry_holds_a_password(tmp_path):
    settings = variables(tmp_path, grpc_port=0, http_port=0, log_level="debug")
    server, told = Process([STILLWATCH, "serve"], settings), []
    try:
        ports = server.ready()
        refusing = scripted_camera(lambda _: ("401 Unauthorized", "", SECRET.encode()))
        with refusing as port, Client(ports["grpc"]) as site:
            addresses = [
                f"{scheme}://{form}"
                for scheme in ("rtsp", "http")
                for form in (
                    f"admin:{SECRET}@127.0.0.1:{port}/live",
                    f"127.0.0.1:{port}/user=admin_password={SECRET}_channel=1",
                    f"127.0.0.1:{port}/live?user=admin&pwd={SECRET}",
                )
            ]
            for number, address in enumerate(addresses):
                camera = Camera(camera_id=str(number), address=address)
                told.append(site.put_camera(camera))
                for call, argument in [(site.test_camera, camera), (site.screen, address)]:
                    with pytest.raises(InvalidInputError, match="401") as refusal:
                        list(call(argument))
                    told.append(refusal.value)
            for _ in range(100):
                if all("401" in camera.status.problem for camera in site.cameras()):
                    break
                time.sleep(0.1)
            else:
                pytest.fail("the cameras were not tried")
            told += [*site.cameras(), site.status(), *site.audit()]
            with urlopen(f"http://{ports['http']}/metrics") as metrics:
                told.append(metrics.read())
            for typed in (addresses[0], addresses[0].replace("://", ":/")):
                done = run_command({"STILLWATCH_SERVER": ports["grpc"]}, "screen", typed)
                assert done.returncode
                told += [done.stdout, done.stderr]
    finally:
        server.stop()
    assert "a camera cannot be read" in "".join(server.lines)
    assert [each for each in map(str, [*told, *server.lines]) if SECRET in each] == []
