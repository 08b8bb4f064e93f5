"""`make demo` and `make up`."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.sites import run_command, variables
from tools.processes import Process


@pytest.mark.parametrize(
    "has_models",
    [True, pytest.param(False, marks=pytest.mark.system)],
    ids=["deep", "no-model-files"],
)
def test_the_demo_finds_its_people_and_its_closing_commands_work(models, tmp_path, has_models):
    folder = tmp_path / "demo"
    machine = os.environ | {"HF_HUB_OFFLINE": "1", "STILLWATCH_HOME": str(tmp_path / "home")}
    machine["STILLWATCH_MODELS"] = str(models.folder if has_models else tmp_path / "models")
    options = {"env": machine, "stdout": subprocess.PIPE, "text": True, "check": True}
    said = subprocess.run([sys.executable, "-m", "tools.demo", folder], **options).stdout
    found = re.findall(r"ALERT (\w+)", said)
    assert set(found) <= {"s05", "s06", "s10", "s11"}
    assert len(found) == len(set(found)) >= (4 if has_models else 2)
    assert ("esvm recognizer and the cascade" in said) != has_models
    assert (folder / "annotated.mp4").stat().st_size > 10_000

    script = said.partition("your own video:")[2].replace(" --annotate out.mp4", "")
    script = script.replace("PHOTOS_FOLDER", f"{folder}/people").replace(
        "VIDEO", f"{folder}/clip.mp4"
    )
    assert (
        re.findall(r"ALERT (\w+)", subprocess.run(["bash", "-ec", script], **options).stdout)
        == found
    )


def test_up_serves_and_stops_cleanly_on_ctrl_c(tmp_path, orl):
    up = Process([sys.executable, "-m", "tools.up"], variables(tmp_path, grpc_port=0, http_port=0))
    try:
        server = {"STILLWATCH_SERVER": up.wait_for("Stillwatch is up").split()[-1]}
        assert run_command(server, "enroll", orl["s05"][0]).returncode == 0
        children = psutil.Process(up.popen.pid).children()
        assert len(children) == 8
        up.popen.send_signal(signal.SIGINT)
        assert up.popen.wait(60) == 0
    finally:
        up.stop()
    assert not any(child.is_running() for child in children)
    assert sum('"event": "stopped"' in line for line in up.lines) == 7
    assert not any("Traceback" in line for line in up.lines)
