"""Tells who is calling, from a copy of the keys that is trusted for only a moment."""

import asyncio
import getpass
import math
import time
from contextlib import suppress

from stillwatch.bus.bus import Bus
from stillwatch.bus.callers import KEY_CACHE_SECONDS, credentials, hash_secret
from stillwatch.bus.tasks import start_shared
from stillwatch.errors import NoKeyError, NotReadyError
from stillwatch.gateway.retrying import retry_transient
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ROLE_ADMIN, Caller
from stillwatch.v1.admission_pb2 import ReadKeysRequest, ReadKeysResponse
from stillwatch.v1.admission_pb2_grpc import AdmissionServiceStub

HOW_TO_MAKE_ONE = "`stillwatch keys create NAME --role admin` makes one, where the registry runs"


class Keyring:
    def __init__(self, bus: Bus, settings: Settings) -> None:
        self._registry = AdmissionServiceStub(bus.channel())
        self._exposed = settings.exposed
        self._owner = _owner() if settings.private else None
        self._keys, self._read_at = ReadKeysResponse(), -math.inf
        self._reading: asyncio.Task[None] | None = None

    async def check_start(self) -> None:
        if not (await self._current()).callers and self._exposed:
            raise NotReadyError(
                f"a gateway that other machines can reach needs an API key; {HOW_TO_MAKE_ONE}"
            )

    async def caller(self, unconfirmed: ReadKeysResponse | None = None) -> Caller:
        """Who made the current call. Passing `unconfirmed` keys saves reading them again."""
        return self._owner or self._look_up(unconfirmed or await self._current())

    def unconfirmed(self) -> ReadKeysResponse | None:
        """The copy, if it is too old to trust but would let the current call in.

        Whoever goes by it has to have the registry confirm it before doing any work.
        """
        if -math.inf < self._read_at < time.monotonic() - KEY_CACHE_SECONDS:
            with suppress(NoKeyError):
                self._look_up(self._keys)
                return self._keys
        return None

    def confirm(self, keys: ReadKeysResponse | None, asked_at: float) -> None:
        if keys is self._keys:
            self._read_at = max(self._read_at, asked_at)

    def _look_up(self, keys: ReadKeysResponse) -> Caller:
        secret = credentials.get().secret
        if not secret and not (keys.keys_needed or self._exposed):
            return Caller(name="local", role=ROLE_ADMIN)
        if not secret:
            raise NoKeyError(
                "this site needs an API key: set STILLWATCH_KEY, or send the header "
                "`authorization: Bearer KEY`"
            )
        if (found := keys.callers.get(hash_secret(secret))) is None:
            raise NoKeyError("the API key is not one of this site's, or it has been revoked")
        return found

    async def _current(self) -> ReadKeysResponse:
        now = time.monotonic()
        while self._read_at < now - KEY_CACHE_SECONDS:
            # One read serves every call that is waiting.
            if self._reading is None or self._reading.done():
                self._reading = start_shared(retry_transient(self._read))
            await asyncio.shield(self._reading)
        return self._keys

    async def _read(self) -> None:
        began = time.monotonic()
        self._keys, self._read_at = await self._registry.ReadKeys(ReadKeysRequest()), began


def _owner() -> Caller:
    """Whoever can open the database needs no key."""
    name = "local"
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        name += f":{getpass.getuser()}"
    return Caller(name=name, role=ROLE_ADMIN)
