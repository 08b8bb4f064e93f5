"""Carrying messages over NATS."""

import asyncio
import logging
from contextlib import suppress
from typing import Self

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from stillwatch.bus.transport import Responder, Unsubscribe
from stillwatch.errors import UnavailableError
from stillwatch.tasks import Tasks

PATIENCE_SECONDS = 4.0
"""A live service answers every exchange within a second, if only to say that it is at work."""

log = logging.getLogger(__name__)


class NatsTransport:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers = Tasks()

    @classmethod
    async def connect(cls, urls: str) -> Self:
        """Wait for any of the comma-separated servers, and reconnect for ever."""

        async def report(error: Exception) -> None:
            log.warning("NATS: %r", error)

        client = Client()
        await client.connect(
            urls.split(","),
            error_cb=report,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=2,
            pending_size=64 * 2**20,
        )
        return cls(client)

    @property
    def connected(self) -> bool:
        return self._client.is_connected

    async def subscribe(self, subject: str, responder: Responder) -> Unsubscribe:
        async def answer(message: Msg) -> None:
            await message.respond(await responder(message.data))

        async def receive(message: Msg) -> None:
            # Callbacks run one at a time.
            self._answers.start(answer(message))

        subscription = await self._client.subscribe(subject, queue="stillwatch", cb=receive)
        await self._client.flush()

        async def unsubscribe() -> None:
            with suppress(nats.errors.Error, TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await subscription.drain()  # type: ignore[no-untyped-call]

        return unsubscribe

    async def request(self, subject: str, message: bytes) -> bytes:
        if not self.connected:
            raise UnavailableError("the connection to NATS is down")
        try:
            return (await self._client.request(subject, message, PATIENCE_SECONDS)).data
        except nats.errors.NoRespondersError:
            raise UnavailableError("it is not running") from None
        except nats.errors.TimeoutError:
            raise UnavailableError("it did not answer in time") from None
        except nats.errors.Error as error:
            raise UnavailableError(str(error)) from None

    async def close(self) -> None:
        # The last calls have been answered, but their replies may not have left yet.
        await self._answers.wait(0.5)
        await self._answers.cancel()
        with suppress(nats.errors.Error, OSError):
            await self._client.close()
