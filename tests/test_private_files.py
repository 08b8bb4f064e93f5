import errno
import os
import signal
import stat
import subprocess
import sys

import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.private_files import private_file, write_private

KILLED = """
import os, pathlib, sys
from stillwatch.private_files import private_file
with private_file(pathlib.Path(sys.argv[1])) as draft:
    draft.write_bytes(b"a face")
    os.kill(os.getpid(), int(sys.argv[2]))
"""


@pytest.fixture(params=["local disk", "network share"])
def disk(request, monkeypatch):
    """A network share cannot make a file that has no name."""

    def refusing(path, flags, *rest, real=os.open):
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "not supported")
        return real(path, flags, *rest)

    if request.param == "network share":
        monkeypatch.setattr(os, "open", refusing)


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, disk):
    file = tmp_path / ("n" * 250)
    write_private(file, b"first")
    with pytest.raises(InvalidInputError, match="No space"), private_file(file) as draft:  # noqa: PT012
        draft.write_bytes(b"half")
        assert list(tmp_path.iterdir()) == [file]
        raise OSError(errno.ENOSPC, "No space left")
    assert file.read_bytes() == b"first"
    write_private(file, b"second")
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"second", 0o600)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_writer_leaves_nothing(tmp_path, stop):
    done = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "export.zip", str(stop.value)])
    assert done.returncode == -stop
    assert not list(tmp_path.iterdir())
