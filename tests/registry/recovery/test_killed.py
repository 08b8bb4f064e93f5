"""A backup or a restore that is killed leaves no faces on the disk."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from stillwatch.registry.recovery.backups import back_up
from tests.support.sites import variables
from tests.support.stores import run
from tools.processes import STILLWATCH

pytestmark = [pytest.mark.system, pytest.mark.parametrize("settings", ["sqlite"], indirect=True)]

STOPPED_AFTER_THE_FACES = """
import os, sys
from stillwatch.cli.main import main
from stillwatch.registry.recovery import backups

def write_rows(db, table, parts, write=backups.write_rows, stop=int(sys.argv.pop(1))):
    write(db, table, parts)
    if table.name == "faces":
        os.kill(os.getpid(), stop)

backups.write_rows = write_rows
main()
"""


@pytest.fixture
def folder(tmp_path):
    """Both where the backup goes and the temporary folder."""
    (tmp_path / "folder").mkdir()
    return tmp_path / "folder"


@pytest.mark.parametrize(("stop", "file"), [(signal.SIGTERM, "site.backup"), (signal.SIGKILL, "-")])
async def test_a_backup(registry, folder, stop, file):
    await registry.enroll("ada")
    command = [sys.executable, "-c", STOPPED_AFTER_THE_FACES, str(stop.value), "backup", file]
    environment = os.environ | variables(registry.settings.home) | {"TMPDIR": str(folder)}
    done = await asyncio.to_thread(subprocess.run, command, env=environment, cwd=folder)
    assert done.returncode == -stop
    assert not list(folder.iterdir())


async def test_a_restore_from_a_pipe(registry, folder, tmp_path):
    await registry.enroll("ada")
    await run(back_up, registry.settings, tmp_path / "backup")
    environment = os.environ | variables(tmp_path / "new") | {"TMPDIR": str(folder)}
    restoring = await asyncio.create_subprocess_exec(
        STILLWATCH, "restore", "-", env=environment, stdin=subprocess.PIPE
    )
    # It is more than a pipe holds, so this returns once the command is reading.
    restoring.stdin.write((tmp_path / "backup").read_bytes())
    await restoring.stdin.drain()
    restoring.kill()
    assert await restoring.wait() == -signal.SIGKILL
    assert not list(folder.iterdir())
