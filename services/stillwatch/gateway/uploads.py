"""Holding a video for the length of one call, while an extractor reads it."""

import asyncio
import hashlib
import io
import os
import tempfile
import uuid
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from stillwatch.errors import InvalidInputError, NotFoundError, TooLargeError, UnavailableError
from stillwatch.limits import MOST_VIDEO_BYTES
from stillwatch.v1 import upload_pb2 as api
from stillwatch.v1.internal_pb2 import Upload


class Uploads:
    def __init__(self, holder: str) -> None:
        self._holder = holder
        self._files: dict[str, io.BufferedRandom] = {}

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
        # The file has no name, so it is gone when closed, however the process ends.
        with tempfile.TemporaryFile() as file:
            upload = Upload(holder=self._holder, upload_id=uuid.uuid4().hex)
            async for request in requests:
                if request.WhichOneof("part") != "chunk":
                    raise InvalidInputError("every request after the first has to be a chunk")
                chunk = request.chunk
                upload.size += len(chunk)
                if upload.size > MOST_VIDEO_BYTES:
                    raise TooLargeError(f"the video is over {MOST_VIDEO_BYTES // 2**30} GiB")
                try:
                    file.write(chunk)
                    file.flush()
                except OSError as error:
                    raise UnavailableError(f"the gateway cannot hold the video: {error}") from None
            if not upload.size:
                raise InvalidInputError("the file is empty")
            self._files[upload.upload_id] = file
            try:
                yield upload
            finally:
                del self._files[upload.upload_id]


async def opening(requests: AsyncIterator[Any], field: str) -> Any:
    """The first request's `field`, which says what the chunks are for."""
    first = await anext(requests, None)
    if first is None or first.WhichOneof("part") == "chunk":
        raise InvalidInputError(f"the first request has to set `{field}`")
    return getattr(first, field)
