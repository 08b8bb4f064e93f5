"""Sending the outbox to webhooks, NATS and MQTT."""
