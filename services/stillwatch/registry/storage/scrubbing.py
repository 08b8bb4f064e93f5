"""Clearing a SQLite file of what was deleted, where the call that deleted it has not."""

import asyncio
import time

from stillwatch.registry.storage.engines import Engines
from stillwatch.tasks import repeat

HOUR, DAY = 3600, 86_400
CHECK_SECONDS = 2.0
JOURNAL_SECONDS = 60.0

MOST_REWRITE_BYTES = 2**29
"""Writes wait while the file is rewritten, for a few seconds at this size."""

REST = 20
"""A rewrite is followed by this many times its length without one."""


async def pay_rewrite(engines: Engines) -> bool:
    """The one that erasures have left owing, if any. False if it failed."""

    def pay() -> bool:
        return not engines.owes_rewrite(MOST_REWRITE_BYTES) or engines.scrub(MOST_REWRITE_BYTES)

    return await asyncio.to_thread(pay)


async def scrub_for_ever(engines: Engines) -> None:
    async def pay_and_rest() -> None:
        start = time.monotonic()
        paid = await pay_rewrite(engines)
        await asyncio.sleep(REST * (time.monotonic() - start) + (0 if paid else JOURNAL_SECONDS))

    async def rewrite_daily() -> None:
        await asyncio.sleep(HOUR)
        await repeat(lambda: asyncio.to_thread(engines.scrub, MOST_REWRITE_BYTES), DAY)

    await asyncio.gather(
        repeat(pay_and_rest, CHECK_SECONDS),
        # For what is overwritten, such as a replaced photo, and for a scrub that had to wait.
        repeat(lambda: asyncio.to_thread(engines.scrub, 0), JOURNAL_SECONDS),
        rewrite_daily(),
    )
