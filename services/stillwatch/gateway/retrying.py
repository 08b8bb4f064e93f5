"""How long a public call waits for the services behind it."""

from collections.abc import Awaitable, Callable

from stillwatch.bus.tasks import retry
from stillwatch.errors import OutdatedError, UnavailableError

RETRY_SECONDS = 1.5


async def retry_transient[T](work: Callable[[], Awaitable[T]]) -> T:
    """Ride out a replica's restart or a change of generation, but report an outage promptly."""
    return await retry(work, (UnavailableError, OutdatedError), RETRY_SECONDS)
