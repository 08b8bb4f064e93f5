"""The commands of the README and of getting started, as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support.manual import code_blocks
from tests.support.photos import saved
from tests.support.sites import served, variables
from tools.clips import compose_clip
from tools.processes import STILLWATCH

pytestmark = pytest.mark.system


@pytest.fixture
def folder(tmp_path, orl, clip):
    """Every file that the pages name. Ada is in the clip."""
    ada, bo = orl["s05"], orl["s10"]
    photos = {
        "photos/ada.jpg": ada[0],
        "IMG_0042.heic": ada[1],
        "visitor.jpg": ada[2],
        "a.jpg": ada[3],
        "b.jpg": ada[4],
        "bo.jpg": bo[0],
        "more-photos/1.jpg": bo[1],
    }
    for name, source in photos.items():
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(saved(Image.open(source), "HEIF" if path.suffix == ".heic" else "JPEG"))
    (tmp_path / "people.csv").write_text("id,photo\nbo,bo.jpg\n")
    shutil.copy(clip, tmp_path / "door.mp4")
    compose_clip([ada], tmp_path / "ada-walking.mp4")
    compose_clip(list(orl.values())[8:], tmp_path / "passers-by.mp4")
    return tmp_path


def run(folder, *command):
    path = {"PATH": f"{Path(STILLWATCH).parent}:{os.environ['PATH']}"}
    environment = os.environ | variables(folder / "home") | path
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def run_page(folder, page):
    lines = [line for block in code_blocks(page) for line in block.splitlines()]
    script = "\n".join(line for line in lines if re.match("stillwatch (?!serve)", line))
    # The example's day will pass.
    return run(folder, "bash", "-ec", script.replace("2028-01-31", "2128-01-31"))


def test_the_readme(folder):
    assert re.findall(r"ALERT (\w+)", run_page(folder, "README.md")) == ["ada"]
    (program,) = code_blocks("README.md", "python")
    with served(folder / "home") as addresses:
        program = program.replace("localhost:50051", addresses["grpc"])
        assert run(folder, sys.executable, "-c", program) == "ada\n"


def test_getting_started(folder):
    said = run_page(folder, "docs/getting-started.md")
    assert re.findall(r"ALERT (\w+)", said) == ["ada"]
    assert said.endswith("Removed ada.\n")
