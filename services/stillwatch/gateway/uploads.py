"""Holding a video for the length of one call, while an extractor reads it."""

import asyncio
import errno
import hashlib
import io
import os
import shutil
import tempfile
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from stillwatch.errors import (
    BusyError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from stillwatch.limits import (
    MAX_UPLOAD_PAUSE_SECONDS,
    MAX_UPLOADED_BYTES,
    MAX_UPLOADS,
    MAX_VIDEO_BYTES,
)
from stillwatch.v1 import upload_pb2 as api
from stillwatch.v1.internal_pb2 import Upload

MIN_FREE_BYTES, MIN_FREE_SHARE = 2**30, 0.05
"""Uploads leave the smaller of these free, since the database may be on the same disk."""


class Uploads:
    def __init__(self, holder: str) -> None:
        self._holder = holder
        self._files: dict[str, io.FileIO] = {}
        self._held_bytes = 0

    async def ReadUpload(self, request: api.ReadUploadRequest) -> api.ReadUploadResponse:
        if (file := self._files.get(request.upload_id)) is None:
            raise NotFoundError("the call that brought the upload has ended")
        return api.ReadUploadResponse(data=os.pread(file.fileno(), request.length, request.offset))

    async def digest(self, upload: Upload) -> bytes:
        file = self._files[upload.upload_id]
        file.seek(0)
        return (await asyncio.to_thread(hashlib.file_digest, file, "sha256")).digest()

    @asynccontextmanager
    async def receive(self, requests: AsyncIterable[Any]) -> AsyncIterator[Upload]:
        """Take the rest of a call's requests, each of which has a `chunk`."""
        if len(self._files) >= MAX_UPLOADS:
            raise BusyError(f"the gateway holds {MAX_UPLOADS} videos already; try again later")
        upload = Upload(holder=self._holder, upload_id=uuid.uuid4().hex)
        with _writing():
            # The file has no name, so it is gone when closed, however the process ends.
            file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._files[upload.upload_id] = file
        try:
            chunks = aiter(requests)
            while (request := await unless_paused(anext(chunks, None))) is not None:
                if request.WhichOneof("part") != "chunk":
                    raise InvalidInputError("every request after the first has to be a chunk")
                self._append(upload, memoryview(request.chunk))
            if not upload.size:
                raise InvalidInputError("the file is empty")
            yield upload
        finally:
            self._held_bytes -= upload.size
            self._files.pop(upload.upload_id).close()

    def _append(self, upload: Upload, chunk: memoryview) -> None:
        if upload.size + len(chunk) > MAX_VIDEO_BYTES:
            raise TooLargeError(f"the video is over the limit of {MAX_VIDEO_BYTES // 2**30} GiB")
        if self._held_bytes + len(chunk) > MAX_UPLOADED_BYTES:
            raise BusyError(
                f"the gateway holds {MAX_UPLOADED_BYTES // 2**30} GiB of video; try again later"
            )
        upload.size += len(chunk)
        self._held_bytes += len(chunk)
        with _writing():
            disk = shutil.disk_usage(tempfile.gettempdir())
            if disk.free - len(chunk) < min(MIN_FREE_BYTES, MIN_FREE_SHARE * disk.total):
                raise OSError(errno.ENOSPC, "its disk is nearly full")
            while chunk:
                chunk = chunk[self._files[upload.upload_id].write(chunk) :]


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"the gateway cannot hold the video: {error.strerror}; free some space in its TMPDIR"
        ) from None


async def unless_paused[T](arrival: Awaitable[T]) -> T:
    """A caller who has gone quiet must not hold an upload slot and disk space for ever."""
    try:
        async with asyncio.timeout(MAX_UPLOAD_PAUSE_SECONDS):
            return await arrival
    except TimeoutError:
        raise TooLargeError(
            f"nothing came for {MAX_UPLOAD_PAUSE_SECONDS} seconds, the limit of a pause"
        ) from None


async def read_header(requests: AsyncIterator[Any], field: str) -> Any:
    """The first request's `field`, which says what the chunks are for."""
    first = await unless_paused(anext(requests, None))
    if first is None or first.WhichOneof("part") == "chunk":
        raise InvalidInputError(f"the first request has to set `{field}`")
    return getattr(first, field)
