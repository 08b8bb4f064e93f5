"""Writing a file that holds personal data."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stillwatch.errors import InvalidInputError


@contextmanager
def private_file(path: Path) -> Iterator[Path]:
    """Gives a draft to write. The file appears whole or not at all, and is its owner's alone."""
    # A link stays a link.
    target = Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".stillwatch-", dir=target.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            yield draft
            _sync(draft)
            draft.replace(target)
        _sync(target.parent)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}") from None


def write_private(path: Path, content: bytes) -> None:
    with private_file(path) as draft:
        draft.write_bytes(content)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
