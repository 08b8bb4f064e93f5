"""Webhooks, signed as the Standard Webhooks specification says."""

import base64
import hmac
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

import httpx

from stillwatch.registry.delivery.destination import (
    SECRET_PREFIX,
    DeliveryError,
    Destination,
    Send,
    tls_context,
)

MAX_ATTEMPTS: dict[int, int] = {
    HTTPStatus.BAD_REQUEST: 3,
    HTTPStatus.CONFLICT: 3,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: 3,
    HTTPStatus.UNPROCESSABLE_ENTITY: 3,
    # A bad event can cause this, but so can a passing outage of the receiver's own database.
    HTTPStatus.INTERNAL_SERVER_ERROR: 20,
}
"""The statuses for which the event itself may be at fault. Any other is taken for an outage."""


@asynccontextmanager
async def connect(destination: Destination) -> AsyncIterator[Send]:
    async def send(event_id: str, body: bytes) -> None:
        headers = {"content-type": "application/json", "user-agent": "stillwatch"}
        headers |= _signed(destination.secret, event_id, body)
        # The answer's body is never read, so it can be neither huge nor endless.
        async with client.stream(
            "POST", destination.address, content=body, headers=headers
        ) as answer:
            status = answer.status_code
        if not answer.is_success:
            note = ", and redirects are not followed" if answer.has_redirect_location else ""
            phrase = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
            raise DeliveryError(f"it answered {phrase}{note}", MAX_ATTEMPTS.get(status, 0))

    async with httpx.AsyncClient(verify=tls_context("webhook"), timeout=None) as client:
        yield send


def _signed(secret: str, event_id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{event_id}.{now}.".encode() + body, "sha256")
    return {
        "webhook-id": event_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
