"""The interface that carries messages between services, and its in-process implementation."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Protocol

from stillwatch.errors import UnavailableError

MAX_MESSAGE_BYTES = 2**20
"""NATS's default limit. It holds within one process too, so that both behave alike."""

Responder = Callable[[bytes], Coroutine[Any, Any, bytes]]
Unsubscribe = Callable[[], Awaitable[None]]


class Transport(Protocol):
    """Request and reply on dotted subjects. One of a subject's subscribers takes each request."""

    @property
    def connected(self) -> bool: ...

    async def subscribe(self, subject: str, responder: Responder) -> Unsubscribe:
        """As in NATS, a subject that ends in `>` matches any further parts."""

    async def request(self, subject: str, message: bytes) -> bytes:
        """Raises UnavailableError when nobody answers."""

    async def close(self) -> None: ...


class LocalTransport:
    connected = True

    def __init__(self) -> None:
        self._responders: defaultdict[str, list[Responder]] = defaultdict(list)

    async def subscribe(self, subject: str, responder: Responder) -> Unsubscribe:
        self._responders[subject].append(responder)

        async def unsubscribe() -> None:
            self._responders[subject].remove(responder)

        return unsubscribe

    async def request(self, subject: str, message: bytes) -> bytes:
        parts = subject.split(".")
        patterns = [subject, *(".".join([*parts[:end], ">"]) for end in range(1, len(parts)))]
        responders = [each for name in patterns for each in self._responders.get(name, ())]
        if not responders:
            raise UnavailableError("it is not running")
        # As over a network, a caller that gives up does not interrupt the responder.
        return _checked(await asyncio.shield(random.choice(responders)(_checked(message))))

    async def close(self) -> None:
        self._responders.clear()


def _checked(message: bytes) -> bytes:
    if len(message) > MAX_MESSAGE_BYTES:
        raise ValueError(f"a message of {len(message)} bytes is too large for the bus")
    return message
