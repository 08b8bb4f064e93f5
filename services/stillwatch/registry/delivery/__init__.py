"""Receivers, the outbox, and sending it to webhooks, NATS and MQTT."""
