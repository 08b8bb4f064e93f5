"""One video being read, on a thread of its own."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from stillwatch.extractor.photo_sequence import PhotoSequence
from stillwatch.extractor.uploads import RemoteFile
from stillwatch.vision.media.video import SEARCHES_PER_SECOND, Frame, Video


@dataclass
class Footage:
    video: Video | PhotoSequence
    frames: Generator[Frame]
    thread: ThreadPoolExecutor

    async def run[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.thread, work)

    async def next_frame(self) -> Frame | None:
        return await asyncio.wrap_future(self.read_ahead())

    def read_ahead(self) -> Future[Frame | None]:
        """Start decoding the next frame. There is one thread, so later work finds it ready."""
        return self.thread.submit(lambda: next(self.frames, None))


@asynccontextmanager
async def open_footage(
    source: RemoteFile | str, photo_rate: float = 0, per_second: float = SEARCHES_PER_SECOND
) -> AsyncIterator[Footage]:
    """Open an upload or a stream's address. With `photo_rate`, the upload is a photo archive."""

    def start() -> Video | PhotoSequence:
        if isinstance(source, str):
            return Video(source, per_second)
        if photo_rate:
            return PhotoSequence(source.buffered(), photo_rate, per_second)
        return Video(source.buffered(), per_second)

    thread = ThreadPoolExecutor(1, "footage")
    try:
        video = await asyncio.get_running_loop().run_in_executor(thread, start)
        footage = Footage(video, video.__iter__(), thread)
        try:
            yield footage
        finally:
            # This is queued behind any read that is still under way.
            thread.submit(footage.frames.close)
    finally:
        thread.shutdown(wait=False)
        if isinstance(source, RemoteFile):
            source.check()
