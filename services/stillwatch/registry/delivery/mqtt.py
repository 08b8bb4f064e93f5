"""An MQTT topic, at QoS 1. Only version 5 of the protocol lets a broker say that it refused."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

import aiomqtt

from stillwatch.registry.delivery.destination import DeliveryError, Destination, Send
from stillwatch.registry.delivery.trust import trusted


class _Client(aiomqtt.Client):
    refusal = ""

    def _on_publish(self, client: Any, data: Any, mid: int, reason: Any, properties: Any) -> None:
        # aiomqtt takes any answer for a yes, "not authorized" too.
        self.refusal = str(reason) if reason.is_failure else ""
        super()._on_publish(client, data, mid, reason, properties)

    def close(self) -> None:
        # aiomqtt leaves its socket open when a broker takes the connection and says nothing.
        self._client._sock_close()


@asynccontextmanager
async def connect(destination: Destination) -> AsyncIterator[Send]:
    async def send(event_id: str, body: bytes) -> None:
        await client.publish(destination.topic, body, qos=1)
        if client.refusal:
            raise DeliveryError(f"the broker refused the event: {client.refusal}")

    parts, (user, password) = destination.parts, destination.login
    secure = parts.scheme == "mqtts"
    client = _Client(
        str(parts.hostname),
        parts.port or (8883 if secure else 1883),
        username=user,
        password=password,
        protocol=aiomqtt.ProtocolVersion.V5,
        tls_context=trusted("mqtt") if secure else None,
    )
    with closing(client):
        async with client:
            yield send
