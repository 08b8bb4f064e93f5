"""Writing a file that holds personal data."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from stillwatch.errors import InvalidInputError


@contextmanager
def private_file(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which then replaces `path` atomically, readable by its owner only.

    The draft has no name in any folder, so nothing of it stays if the process is killed.
    """
    # If the path is a symbolic link, replace the file that it points to.
    target = Path(os.path.realpath(path))
    try:
        with _anonymous_file(target.parent) as file:
            draft = Path(f"/proc/self/fd/{file.fileno()}")
            yield draft
            os.fsync(file.fileno())
            _publish(draft, target)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}") from None


def write_private(path: Path, content: bytes) -> None:
    with private_file(path) as draft:
        draft.write_bytes(content)


def _anonymous_file(folder: Path) -> IO[bytes]:
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600), "r+b")
    except OSError:
        # Network shares and FAT have no O_TMPFILE. This kind of file cannot be linked later.
        return tempfile.TemporaryFile(dir=folder)


def _publish(draft: Path, target: Path) -> None:
    # A hard link cannot overwrite a file, so link under a second name and rename. That name is
    # fixed and not hidden, so that a leftover from a killed process is noticed or reused.
    partial = target.with_name(f"{target.name[:50]}.stillwatch-partial")
    with ExitStack() as stack:
        folder = os.open(target.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        stack.callback(partial.unlink, missing_ok=True)
        partial.unlink(missing_ok=True)
        try:
            # Python follows the link in /proc only when it is given a folder's descriptor.
            os.link(draft, partial.name, dst_dir_fd=folder)
        except OSError:
            _copy(draft, partial)
        partial.replace(target)
        os.fsync(folder)


def _copy(source: Path, target: Path) -> None:
    created = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(created, "wb") as copy, source.open("rb") as original:
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(created)
