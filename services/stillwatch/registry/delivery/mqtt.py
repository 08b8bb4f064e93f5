"""An MQTT topic, at QoS 1. Only version 5 of the protocol lets a broker say that it refused."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from stillwatch.registry.delivery.destination import DeliveryError, Destination, Send, tls_context


@asynccontextmanager
async def connect(destination: Destination) -> AsyncIterator[Send]:
    async def acknowledgment(of: str) -> None:
        while not replies:
            # This blocks briefly, which is safe because each receiver has its own event loop.
            if client.loop(timeout=0.05) and not replies:
                raise DeliveryError("the connection broke off")
            await asyncio.sleep(0)
        if (reason := replies.pop()).is_failure:
            raise DeliveryError(f"the broker refused the {of}: {reason}")

    async def send(event_id: str, body: bytes) -> None:
        client.publish(destination.topic, body, qos=1)
        await acknowledgment("event")

    replies: list[ReasonCode] = []
    parts, secure = destination.parts, destination.parts.scheme == "mqtts"
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
    client.on_connect = client.on_publish = lambda _, __, ___, reason, ____: replies.append(reason)
    client.username_pw_set(*destination.login)
    if secure:
        client.tls_set_context(tls_context("mqtt"))
    try:
        port = parts.port or (8883 if secure else 1883)
        await asyncio.to_thread(client.connect, str(parts.hostname), port)
        await acknowledgment("connection")
        yield send
    finally:
        client.disconnect()
