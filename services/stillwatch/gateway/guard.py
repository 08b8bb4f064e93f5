"""What every public call goes through, whatever carries it: key, role, rate and audit log."""

import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from aiolimiter import AsyncLimiter

from stillwatch.bus.bus import Bus
from stillwatch.bus.callers import caller, role_name
from stillwatch.bus.endpoint import Method
from stillwatch.errors import TRANSIENT, BusyError, ForbiddenError, OutdatedError, StillwatchError
from stillwatch.gateway.auditing import AuditLog, Trail, entry_for
from stillwatch.gateway.keyring import Keyring
from stillwatch.gateway.retrying import retry_transient
from stillwatch.settings import Settings
from stillwatch.v1.admission_pb2 import AdmitSearchRequest, AppendAuditRequest, ReadKeysResponse
from stillwatch.v1.admission_pb2_grpc import SearchAdmissionServiceStub
from stillwatch.v1.internal_pb2 import Query
from stillwatch.v1.recognition_pb2 import IdentifyRequest

BURST_SECONDS = 10
"""A key may start this many seconds' worth of calls at once."""

admitted_query: ContextVar[Query | None] = ContextVar("admitted_query", default=None)
"""The query that the registry prepared while admitting the current Identify call."""


class Guard:
    def __init__(self, bus: Bus, settings: Settings) -> None:
        self.keyring = Keyring(bus, settings)
        self._log = AuditLog(bus)
        self._registry = SearchAdmissionServiceStub(bus.channel())
        self._rate = settings.requests_per_second
        self._limited = not settings.private
        self._limiters: defaultdict[str, AsyncLimiter] = defaultdict(
            lambda: AsyncLimiter(self._rate * BURST_SECONDS, BURST_SECONDS)
        )

    def around(self, method: Method) -> Method:
        async def answer(request: Any) -> Any:
            async with self._call(method, request) as (given, _):
                return await method.handler(given)

        async def stream(request: Any) -> AsyncIterator[Any]:
            async with (
                self._call(method, request) as (given, trail),
                aclosing(method.handler(given)) as responses,
            ):
                async for response in responses:
                    await self._check_still_in_force()
                    trail.note_answer(response)
                    await trail.written()
                    yield response

        async def admit() -> None:
            await self.keyring.caller(self._keys_to_confirm(method))

        return replace(method, handler=stream if method.streams_responses else answer, admit=admit)

    def _keys_to_confirm(self, method: Method) -> ReadKeysResponse | None:
        """Identify does not read the keys again, but has them confirmed in `_admit_search`."""
        return self.keyring.unconfirmed() if method.request_class is IdentifyRequest else None

    @asynccontextmanager
    async def _call(self, method: Method, request: Any) -> AsyncIterator[tuple[Any, Trail]]:
        keys = self._keys_to_confirm(method)
        caller.set(await self.keyring.caller(keys))
        await self._check_rate()
        trail = Trail(self._log, method)
        if refusal := _refusal(method):
            # A key that has been revoked is refused for that, and not for its role.
            await self.keyring.caller()
            asked = method.request_class() if method.streams_requests else request
            await trail.refused(asked)
            raise ForbiddenError(refusal)
        try:
            if method.streams_requests:
                request = self._noted(request, trail)
            elif isinstance(request, IdentifyRequest):
                admitted_query.set(await self._admit_search(method, request, keys, trail))
            else:
                await trail.note(request)
            yield request, trail
            await trail.written()
        except StillwatchError as error:
            await trail.failed(error)
            raise

    async def _admit_search(
        self, method: Method, request: IdentifyRequest, keys: ReadKeysResponse | None, trail: Trail
    ) -> Query | None:
        """Confirm the keys, commit the audit entry and fetch the query, in one bus call."""
        entry = entry_for(method.descriptor.name, method.access.action, request)
        audit = AppendAuditRequest(entry_ids=[uuid.uuid4().hex], entries=[entry])
        asked = AdmitSearchRequest(keys=keys, audit=audit, scope=request.scope)
        asked_at = time.monotonic()
        admitted = await retry_transient(lambda: self._registry.AdmitSearch(asked))
        if admitted.keys_changed:
            caller.set(await self.keyring.caller())
            return await self._admit_search(method, request, None, trail)
        self.keyring.confirm(keys, asked_at)
        trail.note_committed(entry)
        return admitted.query if admitted.HasField("query") else None

    async def _noted(self, requests: AsyncIterator[Any], trail: Trail) -> AsyncIterator[Any]:
        async for request in requests:
            await self._check_still_in_force()
            if not any(field.name == "chunk" for field, _ in request.ListFields()):
                await trail.note(request)
            yield request

    async def _check_rate(self) -> None:
        if not self._limited:
            return
        limiter = self._limiters[caller.get().key_id]
        if not limiter.has_capacity():
            raise BusyError(
                f"this key is past its {self._rate:g} calls a second; slow down, or use a bulk call"
            )
        await limiter.acquire()

    async def _check_still_in_force(self) -> None:
        # No key can be revoked while the registry is down, so a stream may go on meanwhile.
        now = caller.get()
        with suppress(*TRANSIENT):
            now = await self.keyring.caller()
        if now.watchlists != caller.get().watchlists:
            raise OutdatedError("one of this key's watchlists was renamed during the call")


def _refusal(method: Method) -> str:
    access, who, name = method.access, caller.get(), method.descriptor.name
    if not access.role:
        return f"{name} has not been opened to any role"
    if who.role < access.role:
        return f"{name} needs the {role_name(access.role)} role; this key is {role_name(who.role)}"
    if who.watchlists and not access.by_list:
        return f"{name} concerns the whole site, and this key is limited to some watchlists"
    return ""
