"""Earlier releases: their own code, installed from the git history, and the sites they wrote."""

import fcntl
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tools.samples import CACHE

RELEASES = {"0.1.0": "0f77a2e"}
"""The commit of each version. Add every release here, and never remove one."""

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def installed(version):
    """The `stillwatch` command of a release, with that release's pinned dependencies."""
    folder = CACHE / "releases" / RELEASES[version]
    folder.mkdir(parents=True, exist_ok=True)
    source, venv, done = folder / "source", folder / "venv", folder / "installed"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            archive = subprocess.check_output(["git", "archive", RELEASES[version]], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(source)
            subprocess.run([*UV, "venv", "--clear", "--python", sys.executable, venv], check=True)
            install = [*UV, "pip", "install", "--compile-bytecode", "--python", venv / "bin/python"]
            subprocess.run([*install, source, "-c", source / "requirements.txt"], check=True)
            done.touch()
    return venv / "bin/stillwatch"


def sample(version):
    """The folder with the `home` and the `site.backup` that were kept from a release."""
    folder = Path(os.environ.get("STILLWATCH_TEST_RELEASES", ""), version)
    if not (folder / "site.backup").is_file():
        raise RuntimeError(
            f"set STILLWATCH_TEST_RELEASES to the folder that holds {version}/site.backup"
        )
    return folder
