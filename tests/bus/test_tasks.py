import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.bus.tasks import gather, in_batches, retry
from stillwatch.errors import BusyError, NotFoundError
from stillwatch.v1.types_pb2 import Box


async def yield_turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


@given(st.lists(st.integers(0, 6), max_size=60), st.integers(0, 20), st.integers(1, 8))
def test_batches_keep_every_item_in_order_and_read_only_a_little_ahead(pauses, slowness, max_items):
    read, done = [], []

    async def items():
        for number, pause in enumerate(pauses):
            await yield_turns(pause)
            read.append(number)
            yield Box(x=number)

    async def work(batch):
        await yield_turns(slowness * (batch[0].x % 3))
        return [each.x for each in batch]

    async def run():
        async for batch in in_batches(items(), work, max_items=max_items):
            assert 0 < len(batch) <= max_items
            assert len(read) - len(done) <= 3 * max_items + 1
            done.extend(batch)

    asyncio.run(run())
    assert done == list(range(len(pauses)))


async def test_a_caller_who_waits_for_each_answer_gets_it():
    answered = asyncio.Semaphore(0)

    async def items():
        for number in range(3):
            yield Box(x=number)
            await answered.acquire()

    async def work(batch):
        return len(batch)

    async with asyncio.timeout(10):
        async for size in in_batches(items(), work):
            assert size == 1
            answered.release()


async def test_the_first_failure_cancels_the_rest():
    async def fail():
        raise NotFoundError

    waiting = asyncio.create_task(asyncio.sleep(60))
    with pytest.raises(NotFoundError):
        await gather([waiting, fail()])
    await asyncio.wait([waiting])
    assert waiting.cancelled()


async def test_only_the_named_errors_are_retried():
    errors = [NotFoundError, BusyError, BusyError]

    async def work():
        raise errors.pop()

    with pytest.raises(NotFoundError):
        await retry(work, (BusyError,), 10)
    assert not errors
