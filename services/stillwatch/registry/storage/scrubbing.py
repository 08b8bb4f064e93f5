"""Removing deleted data from a SQLite file in the background, if the deleting call could not."""

import asyncio
import math
import time

from stillwatch.bus.tasks import repeat
from stillwatch.registry.retention.clock import DAY, HOUR
from stillwatch.registry.storage.engines import Engines

CHECK_SECONDS = 2.0
JOURNAL_SECONDS = 60.0

PAUSE = 20
"""Writes wait for a rewrite, so the pause after one is this many times as long as it took."""


async def rewrite_if_requested(engines: Engines) -> bool:
    """Rewrite the file, whatever its size, if an erasure has asked for it. False if that failed."""
    return await asyncio.to_thread(
        lambda: not engines.rewrite_requested() or engines.scrub(math.inf)
    )


async def scrub_forever(engines: Engines) -> None:
    async def rewrite_and_pause() -> None:
        start = time.monotonic()
        done = await rewrite_if_requested(engines)
        await asyncio.sleep(PAUSE * (time.monotonic() - start) + (0 if done else JOURNAL_SECONDS))

    async def rewrite_daily() -> None:
        await asyncio.sleep(HOUR)
        await repeat(lambda: asyncio.to_thread(engines.scrub, math.inf), DAY)

    await asyncio.gather(
        repeat(rewrite_and_pause, CHECK_SECONDS),
        # This clears the journal of overwritten data, and makes up for any scrub that failed.
        repeat(lambda: asyncio.to_thread(engines.scrub, 0), JOURNAL_SECONDS),
        rewrite_daily(),
    )
