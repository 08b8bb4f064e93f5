"""A NATS subject. The server keeps nothing, so an event stays here until somebody listens."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from stillwatch.registry.delivery.destination import DeliveryError, Destination, Send, tls_context


@asynccontextmanager
async def connect(destination: Destination) -> AsyncIterator[Send]:
    client = Client()
    answers: asyncio.Queue[Msg | Exception] = asyncio.Queue()

    async def send(event_id: str, body: bytes) -> None:
        # JetStream drops a second message with the same id.
        headers = {"Nats-Msg-Id": event_id}
        inbox = await client.subscribe(client.new_inbox(), cb=answers.put)
        await client.publish(destination.topic, body, inbox.subject, headers)
        if destination.acknowledged:
            _check(await _answer_to(inbox.subject, answers))
        # If nobody listens or the subject is forbidden, the server says so before the flush ends.
        await client.flush()
        await inbox.drain()  # type: ignore[no-untyped-call]
        while not answers.empty():
            _check(answers.get_nowait())

    user, password = destination.login
    try:
        await client.connect(
            destination.shown,
            user=user if password else None,
            password=password,
            token=None if password else user,
            tls=tls_context("nats") if destination.parts.scheme == "tls" else None,
            error_cb=answers.put,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
        )
    except nats.errors.NoServersError:
        raise DeliveryError(f"cannot connect: {answers.get_nowait()}") from None
    try:
        yield send
    finally:
        with suppress(nats.errors.Error, OSError):
            await client.close()


async def _answer_to(inbox: str, answers: asyncio.Queue[Msg | Exception]) -> Msg | Exception:
    while isinstance(answer := await answers.get(), Msg) and answer.subject != inbox:
        pass
    return answer


def _check(answer: Msg | Exception) -> None:
    if isinstance(answer, Exception):
        raise answer
    if (answer.headers or {}).get("Status") == "503":
        raise DeliveryError("nobody subscribes to the subject")
    if answer.data.startswith(b'{"error"'):
        raise DeliveryError(f"it replied {answer.data.decode(errors='replace')}", max_attempts=20)
