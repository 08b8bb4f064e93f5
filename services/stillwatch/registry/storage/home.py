"""Keeping the home folder private to its owner."""

import stat
from contextlib import suppress
from pathlib import Path


def make_private(database: Path) -> None:
    """A folder that was made by hand, copied or unpacked is commonly readable by all."""
    home = database.parent
    for file in home.glob(f"{database.name}*"):
        # Another process may be removing its journal.
        with suppress(FileNotFoundError):
            _shut_out_others(file)
    # A folder that is meant to be shared, as /tmp is, or that is someone else's, stays as it is.
    if not home.stat().st_mode & stat.S_ISVTX:
        with suppress(PermissionError):
            _shut_out_others(home)


def _shut_out_others(path: Path) -> None:
    if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
        path.chmod(mode & ~0o077)
