"""Reading an upload from the gateway that holds it, as if it were a local file."""

import asyncio
import io
from typing import IO, TYPE_CHECKING

from stillwatch.bus.bus import Bus
from stillwatch.bus.streams import MAX_BODY_BYTES
from stillwatch.errors import StillwatchError
from stillwatch.v1.internal_pb2 import Upload
from stillwatch.v1.upload_pb2 import ReadUploadRequest
from stillwatch.v1.upload_pb2_grpc import UploadServiceStub

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

RANGE_BYTES = MAX_BODY_BYTES - 16
"""The largest read whose reply fits in one bus message."""


class RemoteFile(io.RawIOBase):
    """Create it on the event loop, and read it from another thread."""

    def __init__(self, bus: Bus, upload: Upload) -> None:
        self._gateway = UploadServiceStub(bus.channel(upload.holder))
        self._loop = asyncio.get_running_loop()
        self._upload = upload
        self._position = 0
        self._failure: StillwatchError | None = None

    def buffered(self) -> IO[bytes]:
        return io.BufferedReader(self, RANGE_BYTES)

    def check(self) -> None:
        """Raise if a read failed. To a decoder that looks like the end of the file."""
        if self._failure:
            raise self._failure

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._upload.size)[whence], 0)
        return self._position

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        length = min(len(view), RANGE_BYTES, self._upload.size - self._position)
        if length <= 0 or self._failure:
            return 0
        data = asyncio.run_coroutine_threadsafe(self._fetch(length), self._loop).result()
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    async def _fetch(self, length: int) -> bytes:
        request = ReadUploadRequest(
            upload_id=self._upload.upload_id, offset=self._position, length=length
        )
        try:
            return (await self._gateway.ReadUpload(request)).data
        except StillwatchError as error:
            self._failure = error
            return b""
