"""Clearing a SQLite file of what was deleted, where the call that deleted it has not."""

import asyncio
import math
import time

from stillwatch.bus.tasks import repeat
from stillwatch.registry.retention.clock import DAY, HOUR
from stillwatch.registry.storage.engines import Engines

CHECK_SECONDS = 2.0
JOURNAL_SECONDS = 60.0

REST = 20
"""A rewrite is followed by this many times its length without one, since writes wait for it."""


async def pay_rewrite(engines: Engines) -> bool:
    """Rewrite the file, whatever its size, if an erasure has asked for it. False if that failed."""
    return await asyncio.to_thread(lambda: not engines.owes_rewrite() or engines.scrub(math.inf))


async def scrub_for_ever(engines: Engines) -> None:
    async def pay_and_rest() -> None:
        start = time.monotonic()
        paid = await pay_rewrite(engines)
        await asyncio.sleep(REST * (time.monotonic() - start) + (0 if paid else JOURNAL_SECONDS))

    async def rewrite_daily() -> None:
        await asyncio.sleep(HOUR)
        await repeat(lambda: asyncio.to_thread(engines.scrub, math.inf), DAY)

    await asyncio.gather(
        repeat(pay_and_rest, CHECK_SECONDS),
        # For what is overwritten, such as a replaced photo, and for a scrub that had to wait.
        repeat(lambda: asyncio.to_thread(engines.scrub, 0), JOURNAL_SECONDS),
        rewrite_daily(),
    )
