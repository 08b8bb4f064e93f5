"""Who made the current call. The bus passes this from the gateway to every service."""

import hashlib
from collections.abc import Iterable
from contextvars import ContextVar
from typing import NamedTuple

from stillwatch.errors import ForbiddenError
from stillwatch.v1.access_pb2 import ROLE_ADMIN, Caller, Role
from stillwatch.validation.identifiers import folded

KEY_CACHE_SECONDS = 0.5
"""How long a gateway may use its cached API keys before it reads them again."""


class Credentials(NamedTuple):
    """The credentials and network address of a call from outside."""

    authorization: str = ""
    """The value of the Authorization header."""
    address: str = ""

    @property
    def secret(self) -> str:
        scheme, _, secret = self.authorization.strip().partition(" ")
        return secret.strip() if scheme.lower() == "bearer" else self.authorization.strip()


SYSTEM_CALLER = Caller(name="stillwatch", role=ROLE_ADMIN)
"""The caller of work that the services start by themselves."""

credentials: ContextVar[Credentials] = ContextVar("credentials")
caller: ContextVar[Caller] = ContextVar("caller", default=SYSTEM_CALLER)


def key_watchlists() -> list[str]:
    """The watchlists that the caller's key is limited to. Empty means that it has no limit."""
    return list(caller.get().watchlists)


def check_key_watchlists(names: Iterable[str], action: str = "the call") -> None:
    """Refuse the call if the caller's key is limited, and one of these lists is outside it."""
    if (own := key_watchlists()) and not {*map(folded, names)} <= {*map(folded, own)}:
        raise ForbiddenError(
            f"this key is limited to the watchlists {', '.join(own)}, and {action} touches another"
        )


def role_name(role: Role.ValueType) -> str:
    return Role.Name(role).removeprefix("ROLE_").lower().replace("_", "-")


def hash_secret(secret: str) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
