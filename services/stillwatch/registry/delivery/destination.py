"""Where a receiver is, and what sending to one means, whatever the protocol."""

import functools
import importlib
import re
import ssl
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from stillwatch.causes import root_cause
from stillwatch.errors import InvalidInputError
from stillwatch.validation.addresses import redacted_address
from stillwatch.validation.identifiers import clean_id, terminal_safe

PROTOCOLS = {
    "https": "webhook",
    "http": "webhook",
    "nats": "nats",
    "tls": "nats",
    "mqtt": "mqtt",
    "mqtts": "mqtt",
}
"""For each scheme, the module in this package whose `connect` sends to it."""

TIMEOUT_SECONDS = 10.0
"""The time allowed for sending one event, including the time to connect."""

SECRET_PREFIX = "whsec_"

Send = Callable[[str, bytes], Awaitable[None]]
"""Takes an event's id and its JSON, and returns once the receiver has it."""


class DeliveryError(Exception):
    """The receiver did not take the event."""

    def __init__(self, message: str, max_attempts: int = 0) -> None:
        """If the event itself may be at fault, it is deferred after `max_attempts` failures."""
        super().__init__(message)
        self.max_attempts = max_attempts


@dataclass(frozen=True)
class Destination:
    address: str = field(repr=False)
    topic: str
    acknowledged: bool
    secret: str = field(default="", repr=False)

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.address)

    @property
    def protocol(self) -> str:
        return PROTOCOLS[self.parts.scheme]

    @property
    def shown(self) -> str:
        return redacted_address(self.address, tuple(PROTOCOLS), "a receiver")

    @property
    def login(self) -> tuple[str | None, str | None]:
        user, password = self.parts.username, self.parts.password
        return user and unquote(user), password and unquote(password)

    def connector(self) -> Callable[[Destination], AbstractAsyncContextManager[Send]]:
        """A site with no receiver of a kind never loads that kind's library."""
        module = importlib.import_module(f"{__package__}.{self.protocol}")
        return module.connect  # type: ignore[no-any-return]

    def explain(self, error: BaseException) -> str:
        """The error's message without the address's secrets, which a server may have echoed."""
        if isinstance(error, TimeoutError):
            return f"no answer within {TIMEOUT_SECONDS:g} s"
        text, parts = str(error) or root_cause(error) or "the connection broke off", self.parts
        # A user name without a password is a token, and so is secret too.
        password = parts.password or parts.username or ""
        for secret in (parts.query, parts.path.lstrip("/"), password, unquote(password)):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text) if secret else text
        return terminal_safe(text)[:300]


@functools.cache
def tls_context(protocol: str) -> ssl.SSLContext:
    """Loading the authorities is slow. Protocols share no context, because httpx alters its own."""
    return ssl.create_default_context()


def checked_destination(address: str, topic: str, acknowledged: bool) -> Destination:
    given = Destination(address, topic, acknowledged)
    shown = given.shown
    if acknowledged and given.protocol != "nats":
        raise InvalidInputError("only NATS has the choice: webhooks and MQTT always acknowledge")
    if given.protocol == "webhook":
        if topic:
            raise InvalidInputError("a webhook has no topic; put its path in the address")
        return given
    if given.parts.path.strip("/") or given.parts.query or given.parts.fragment:
        raise InvalidInputError(f"end the address after {shown}, and give the topic by itself")
    if given.protocol == "nats":
        return Destination(address, _subject(topic or "stillwatch-events"), acknowledged)
    return Destination(address, _mqtt_topic(topic or "stillwatch/events"), acknowledged)


def _subject(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", subject := clean_id(text, "subject"), re.ASCII):
        raise InvalidInputError(
            f"the subject {subject!r} is not words of letters, digits, - and _ with dots between"
        )
    # The receiver's server may well be the one that carries the bus.
    if (first := subject.partition(".")[0]) == "stillwatch" or first.startswith("_"):
        raise InvalidInputError(
            f"subjects under {first!r} are the bus's own; choose one like stillwatch-events"
        )
    return subject


def _mqtt_topic(text: str) -> str:
    if re.search(r"^\$|[+#]", topic := clean_id(text, "topic")):
        raise InvalidInputError(f"the topic {topic!r} holds + or #, or starts with $")
    return topic
