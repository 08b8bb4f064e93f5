"""Carrying messages over NATS.

A subject's subscribers share a queue group. NATS goes on giving a frozen one its share, and 2.9
does not even ping a client to which it is delivering. So after a timeout, the caller discovers
which replicas are alive, and fails over to addressing those directly for a while.
"""

import asyncio
import logging
import random
import time
import uuid
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from stillwatch.bus.tasks import Tasks
from stillwatch.bus.transport import Responder, Unsubscribe
from stillwatch.errors import InvalidInputError, NotReadyError, UnavailableError
from stillwatch.validation.hosts import is_loopback

REQUEST_TIMEOUT_SECONDS = 4.0
"""A healthy service replies within a second, if only with a heartbeat."""

DISCOVERY_SECONDS = 0.25
FAILOVER_SECONDS = 15.0
"""With no traffic for this long, NATS pings a frozen replica and drops it."""

log = logging.getLogger(__name__)


class NatsTransport:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._replies = Tasks()
        self._replica_id = uuid.uuid4().hex
        self._failovers: dict[str, tuple[float, list[str]]] = {}
        """For each subject that has failed over: until when, and to which replicas."""

    @classmethod
    async def connect(cls, urls: str) -> Self:
        """Wait for any of the comma-separated servers, and reconnect for ever."""

        async def report(error: Exception) -> None:
            log.warning("NATS: %r", error)

        client = Client()
        await client.connect(
            [_checked_url(url.strip()) for url in urls.split(",")],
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
            # nats-py runs callbacks one at a time, so each request gets a task of its own.
            self._replies.start(answer(message))

        async def answer_discovery(message: Msg) -> None:
            await message.respond(self._replica_id.encode())

        subscriptions = [
            await self._client.subscribe(subject, queue="stillwatch", cb=receive),
            await self._client.subscribe(_direct_subject(self._replica_id, subject), cb=receive),
            await self._client.subscribe(_discovery_subject(subject), cb=answer_discovery),
        ]
        # Flush twice, since the first ping overtakes what the client has queued. If NATS is down
        # just now, the client subscribes again when it is back.
        with suppress(nats.errors.FlushTimeoutError):
            await self._client.flush()
            await self._client.flush()

        async def unsubscribe() -> None:
            with suppress(nats.errors.Error, TimeoutError):
                async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
                    for subscription in subscriptions:
                        await subscription.drain()  # type: ignore[no-untyped-call]

        return unsubscribe

    async def request(self, subject: str, message: bytes) -> bytes:
        if not self.connected:
            raise UnavailableError("the connection to NATS is down")
        target = self._target(subject)
        try:
            return (await self._client.request(target, message, REQUEST_TIMEOUT_SECONDS)).data
        except nats.errors.NoRespondersError:
            if target == subject:
                raise UnavailableError("it is not running") from None
        except nats.errors.TimeoutError:
            await self._discover_replicas(subject)
            raise UnavailableError("it did not answer in time") from None
        except nats.errors.Error as error:
            raise UnavailableError(str(error)) from None
        # The replica that we failed over to has gone. Nobody saw the request, so retry it.
        self._failovers.pop(subject, None)
        return await self.request(subject, message)

    def _target(self, subject: str) -> str:
        until, replica_ids = self._failovers.get(subject, (0, []))
        failed_over = until > time.monotonic()
        return _direct_subject(random.choice(replica_ids), subject) if failed_over else subject

    async def _discover_replicas(self, subject: str) -> None:
        replica_ids = []

        async def collect(message: Msg) -> None:
            # With no subscribers, NATS itself replies with an empty message.
            if message.data:
                replica_ids.append(message.data.decode())

        with suppress(nats.errors.Error):
            answers = await self._client.subscribe(self._client.new_inbox(), cb=collect)
            try:
                await self._client.publish(_discovery_subject(subject), reply=answers.subject)
                await asyncio.sleep(DISCOVERY_SECONDS)
            finally:
                await answers.unsubscribe()
        self._failovers.pop(subject, None)
        if replica_ids:
            self._failovers[subject] = time.monotonic() + FAILOVER_SECONDS, replica_ids

    async def close(self) -> None:
        # The last calls have been answered, but their replies may not have left yet.
        await self._replies.wait(0.5)
        await self._replies.cancel()
        with suppress(nats.errors.Error, OSError):
            await self._client.close()


def _checked_url(url: str) -> str:
    """Refuse a remote server with no credentials, since calls on the bus need no API key."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host:
        raise InvalidInputError(
            "STILLWATCH_NATS_URL is not like nats://user:password@host:4222, with commas between "
            "several, and only letters and digits in the password"
        )
    if not parts.username and not is_loopback(host):
        raise NotReadyError(
            f"STILLWATCH_NATS_URL has no credentials for {host}, and whoever reaches NATS needs "
            "no API key: give NATS a user, and write nats://user:password@host:4222"
        )
    return url


def _direct_subject(replica_id: str, subject: str) -> str:
    return f"stillwatch.to.{replica_id}.{subject}"


def _discovery_subject(subject: str) -> str:
    return f"stillwatch.roll.{subject}"
