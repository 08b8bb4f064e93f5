"""Stillwatch as users get it: installed outside the checkout, and called with grpcurl."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import code_blocks
from tests.support.sites import variables
from tools.processes import STILLWATCH, Process
from tools.programs import program

pytestmark = pytest.mark.system

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
NEWEST_PYTHON = "3.15"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("origin", ["wheel, pinned", "git, with the newest releases"])
def test_an_install_outside_the_checkout_enrolls_and_screens(origin, tmp_path, orl, clip):
    if origin.startswith("wheel"):
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
        wanted = [*tmp_path.glob("*.whl"), "--constraints", ROOT / "requirements.txt"]
        interpreter = sys.executable
    else:
        # With no pins, as the manual has users install it.
        wanted = [f"stillwatch @ git+file://{ROOT}", "--refresh"]
        interpreter = NEWEST_PYTHON
    python = tmp_path / "venv/bin/python"
    run(*UV, "venv", "--python", interpreter, tmp_path / "venv", cwd=tmp_path)
    run(*UV, "pip", "install", "--python", python, *wanted, cwd=tmp_path)
    options = {"cwd": tmp_path, "env": os.environ | variables(tmp_path / "home")}
    source = run(python, "-c", "import stillwatch.client as c; print(c.__file__)", **options)
    assert source.startswith(str(tmp_path))
    run(python.with_name("stillwatch"), "enroll", orl["s05"][0], "--id", "five", **options)
    alert = json.loads(run(python.with_name("stillwatch"), "screen", clip, "--json", **options))
    assert alert["person_id"] == "five"


def test_the_manuals_grpcurl_commands_enroll_and_identify(tmp_path, orl):
    (script,) = [block for block in code_blocks("docs/reference/api.md") if "grpcurl" in block]
    shutil.copy(orl["s05"][0], tmp_path / "ada.jpg")
    shutil.copy(orl["s05"][1], tmp_path / "visitor.jpg")
    server = Process([STILLWATCH, "serve"], variables(tmp_path / "home", grpc_port=0, http_port=0))
    try:
        script = script.replace("localhost:50051", server.ready()["grpc"])
        path = {"PATH": f"{Path(program('grpcurl')).parent}:{os.environ['PATH']}"}
        said = run("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, env=os.environ | path)
    finally:
        server.stop()
    enrolled, identified = json.loads("[" + said.replace("}\n{", "},{") + "]")
    assert enrolled["outcome"] == "OUTCOME_CREATED"
    assert identified["faces"][0]["match"]["person_id"] == "ada"
