"""Running work side by side on the event loop."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

from google.protobuf.message import Message
from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    stop_after_delay,
    wait_random_exponential,
)

from stillwatch.errors import StillwatchError

log = logging.getLogger(__name__)


class Tasks:
    """A set of fire-and-forget tasks, whose failures are logged."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    async def wait(self, seconds: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a background task failed", exc_info=error)


def start_shared[T](work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task for callers to await through `asyncio.shield`. An unread failure is ignored."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


async def gather[T](work: Iterable[Awaitable[T]]) -> list[T]:
    """Every result, or the first failure, which cancels the rest."""
    work = list(work)
    if len(work) == 1:
        return [await work[0]]
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def retry[T](
    work: Callable[[], Awaitable[T]], errors: tuple[type[Exception], ...], seconds: float
) -> T:
    """Try again after any of `errors`, with backoff, for about `seconds`."""

    async def attempt() -> T:
        return await work()

    # Nearly every call succeeds at once, and setting up the retries costs as much as making it.
    with suppress(*errors):
        return await work()
    return await AsyncRetrying(
        retry=retry_if_exception_type(errors),
        stop=stop_after_delay(seconds),
        wait=wait_random_exponential(0.02, max=1),
        reraise=True,
    )(attempt)


async def repeat(work: Callable[[], Awaitable[object]], seconds: float) -> None:
    """Run a background task forever, with a pause between rounds. Failures are logged."""
    while True:
        try:
            await work()
        except StillwatchError as error:
            log.warning("%s", error)
        except Exception:
            log.exception("a background task failed")
        await asyncio.sleep(seconds)


async def in_batches[M: Message, R](
    items: AsyncIterable[M],
    work: Callable[[list[M]], Coroutine[Any, Any, R]],
    max_items: int = 16,
    max_bytes: int = 2**22,
) -> AsyncIterator[R]:
    """Yield the results of `work` on batches of the items, in order, with two batches under way.

    A batch never waits to fill up, so a client that awaits each answer does not deadlock.
    """
    batches: asyncio.Queue[list[M] | None] = asyncio.Queue()
    started: asyncio.Queue[asyncio.Task[R] | None] = asyncio.Queue()
    waiting, working = asyncio.Semaphore(1), asyncio.Semaphore(2)
    open_batch: list[M] = []

    async def read() -> None:
        nonlocal open_batch
        size = 0
        try:
            async for item in items:
                if not 0 < len(open_batch) < max_items or size > max_bytes:
                    await waiting.acquire()
                    open_batch, size = [], 0
                    batches.put_nowait(open_batch)
                open_batch.append(item)
                size += item.ByteSize()
        finally:
            batches.put_nowait(None)

    async def start() -> None:
        nonlocal open_batch
        while await working.acquire() and (batch := await batches.get()) is not None:
            open_batch = []
            waiting.release()
            started.put_nowait(asyncio.create_task(work(batch)))
        started.put_nowait(None)

    reader, starter = asyncio.create_task(read()), asyncio.create_task(start())
    try:
        while task := await started.get():
            yield await task
            working.release()
        await reader
    finally:
        for each in (reader, starter, *(started.get_nowait() for _ in range(started.qsize()))):
            if each:
                each.cancel()
