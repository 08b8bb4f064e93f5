"""Reading a user's files into the bytes that calls carry."""

import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.importing.manifest import photos_in
from stillwatch.limits import MAX_PHOTO_BYTES, MAX_VIDEO_BYTES
from stillwatch.validation.identifiers import terminal_safe

PhotoSource = bytes | Path | str
"""A file's bytes, or its path."""

CHUNK_BYTES = 2**20


def photo_bytes(photo: PhotoSource) -> bytes:
    if isinstance(photo, bytes):
        return photo
    with _reading(Path(photo), MAX_PHOTO_BYTES) as file:
        # A pipe has no size to check beforehand.
        size = os.fstat(file.fileno()).st_size or MAX_PHOTO_BYTES
        return file.read(size + 1)


def file_chunks(path: Path) -> Iterator[bytes]:
    with _reading(path, MAX_VIDEO_BYTES) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def archive_chunks(folder: Path) -> Iterator[bytes]:
    """A folder's photos as a tar archive, in natural order."""
    if not (photos := photos_in(folder)):
        raise InvalidInputError("the folder holds no photos")
    for path in photos:
        member = tarfile.TarInfo(terminal_safe(path.name))
        try:
            data = photo_bytes(path)
        except (InvalidInputError, TooLargeError) as error:
            raise type(error)(f"{member.name}: {error}") from None
        member.size = len(data)
        yield member.tobuf() + data + bytes(-len(data) % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


@contextmanager
def _reading(path: Path, max_bytes: int) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > max_bytes:
                raise TooLargeError(f"the file is over the limit of {max_bytes // 2**20:,} MiB")
            yield file
    except OSError as error:
        raise InvalidInputError(f"the file cannot be read: {error.strerror}") from None
