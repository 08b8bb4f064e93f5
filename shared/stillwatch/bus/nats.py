"""Carrying messages over NATS.

A subject's subscribers share a queue group. NATS goes on giving a frozen one its share, and 2.9
does not even ping a client to which it is delivering. So after a request has gone unanswered, the
caller calls the roll, and for a while addresses those who answered by their own subjects.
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

PATIENCE_SECONDS = 4.0
"""A live service answers every exchange within a second, if only to say that it is at work."""

ROLL_CALL_SECONDS = 0.25
DETOUR_SECONDS = 15.0
"""Left in peace for this long, a frozen replica is pinged and dropped."""

log = logging.getLogger(__name__)


class NatsTransport:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers = Tasks()
        self._name = uuid.uuid4().hex
        self._detours: dict[str, tuple[float, list[str]]] = {}
        """By subject: until when, and the replicas that answered the roll call."""

    @classmethod
    async def connect(cls, urls: str) -> Self:
        """Wait for any of the comma-separated servers, and reconnect for ever."""

        async def report(error: Exception) -> None:
            log.warning("NATS: %r", error)

        client = Client()
        await client.connect(
            [_checked(url.strip()) for url in urls.split(",")],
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

        async def give_name(message: Msg) -> None:
            await message.respond(self._name.encode())

        subscriptions = [
            await self._client.subscribe(subject, queue="stillwatch", cb=receive),
            await self._client.subscribe(_own(self._name, subject), cb=receive),
            await self._client.subscribe(_roll(subject), cb=give_name),
        ]
        # Twice, since the first ping overtakes what the client has queued. If NATS is down just
        # now, the client subscribes again when it is back.
        with suppress(nats.errors.FlushTimeoutError):
            await self._client.flush()
            await self._client.flush()

        async def unsubscribe() -> None:
            with suppress(nats.errors.Error, TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    for subscription in subscriptions:
                        await subscription.drain()  # type: ignore[no-untyped-call]

        return unsubscribe

    async def request(self, subject: str, message: bytes) -> bytes:
        if not self.connected:
            raise UnavailableError("the connection to NATS is down")
        target = self._target(subject)
        try:
            return (await self._client.request(target, message, PATIENCE_SECONDS)).data
        except nats.errors.NoRespondersError:
            if target == subject:
                raise UnavailableError("it is not running") from None
        except nats.errors.TimeoutError:
            await self._call_roll(subject)
            raise UnavailableError("it did not answer in time") from None
        except nats.errors.Error as error:
            raise UnavailableError(str(error)) from None
        # That replica has left, and nobody has seen the request.
        self._detours.pop(subject, None)
        return await self.request(subject, message)

    def _target(self, subject: str) -> str:
        until, names = self._detours.get(subject, (0, []))
        return _own(random.choice(names), subject) if until > time.monotonic() else subject

    async def _call_roll(self, subject: str) -> None:
        names = []

        async def note(message: Msg) -> None:
            # The server itself answers, with no data, when there is nobody.
            if message.data:
                names.append(message.data.decode())

        with suppress(nats.errors.Error):
            answers = await self._client.subscribe(self._client.new_inbox(), cb=note)
            try:
                await self._client.publish(_roll(subject), reply=answers.subject)
                await asyncio.sleep(ROLL_CALL_SECONDS)
            finally:
                await answers.unsubscribe()
        self._detours.pop(subject, None)
        if names:
            self._detours[subject] = time.monotonic() + DETOUR_SECONDS, names

    async def close(self) -> None:
        # The last calls have been answered, but their replies may not have left yet.
        await self._answers.wait(0.5)
        await self._answers.cancel()
        with suppress(nats.errors.Error, OSError):
            await self._client.close()


def _checked(url: str) -> str:
    """Whoever is on the bus can do everything, so it is never open to the network."""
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


def _own(name: str, subject: str) -> str:
    return f"stillwatch.to.{name}.{subject}"


def _roll(subject: str) -> str:
    return f"stillwatch.roll.{subject}"
