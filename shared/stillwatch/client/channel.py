"""The connection to a gateway: TLS, and the key that each call presents."""

import re
from pathlib import Path
from typing import Any

import grpc

from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_GRPC_MESSAGE_BYTES
from stillwatch.validation.hosts import is_loopback

OPTIONS = [
    ("grpc.max_receive_message_length", MAX_GRPC_MESSAGE_BYTES),
    # If the name resolves to several gateways, spread the calls over them.
    ("grpc.lb_policy_name", "round_robin"),
    # Else a gateway that is back from a long outage could go unnoticed for two minutes.
    ("grpc.max_reconnect_backoff_ms", 2000),
]


def open_channel(address: str, key: str, ca: Path | None) -> grpc.Channel:
    target = re.sub(r"^https?://(.*?)/?$", r"\1", address)
    if _wants_tls(address, ca):
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(_read_ca(ca)), OPTIONS)
    else:
        channel = grpc.insecure_channel(target, OPTIONS)
    if not (key := key.strip()):
        return channel
    if not re.fullmatch(r"[\w-]+", key, re.ASCII):
        raise InvalidInputError("an API key has only letters, digits, - and _; copy it again")
    return grpc.intercept_channel(channel, _KeyInterceptor(key))


def _wants_tls(address: str, ca: Path | None) -> bool:
    if address.startswith(("http://", "unix:")):
        return False
    if ca or address.startswith("https://"):
        return True
    hosts = re.sub(r"^(dns|ipv4|ipv6):/*", "", address).split(",")
    return not all(is_loopback(host.rpartition(":")[0]) for host in hosts)


def _read_ca(ca: Path | None) -> bytes | None:
    try:
        return ca.read_bytes() if ca else None
    except OSError as error:
        raise InvalidInputError(f"{ca} cannot be read: {error.strerror}") from None


class _KeyInterceptor(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the key to each call. gRPC's call credentials need TLS, which loopback may not have."""

    def __init__(self, key: str) -> None:
        self._metadata = (("authorization", f"Bearer {key}"),)

    def _add_key(self, continuation: Any, details: Any, request: Any) -> Any:
        return continuation(details._replace(metadata=self._metadata), request)

    intercept_unary_unary = intercept_unary_stream = _add_key  # type: ignore[assignment]
    intercept_stream_unary = intercept_stream_stream = _add_key  # type: ignore[assignment]
