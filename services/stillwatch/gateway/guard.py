"""What every public call goes through, whatever carries it: key, role, rate and audit log."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from aiolimiter import AsyncLimiter

from stillwatch.bus.bus import Bus
from stillwatch.bus.callers import caller, role_name
from stillwatch.bus.endpoint import Method
from stillwatch.errors import TRANSIENT, BusyError, ForbiddenError, OutdatedError, StillwatchError
from stillwatch.gateway.auditing import AuditLog, Trail
from stillwatch.gateway.keyring import Keyring
from stillwatch.settings import Settings

BURST_SECONDS = 10
"""A key may start this many seconds' worth of calls at once."""


class Guard:
    def __init__(self, bus: Bus, settings: Settings) -> None:
        self.keyring = Keyring(bus, settings)
        self._log = AuditLog(bus)
        self._rate = settings.requests_per_second
        self._limited = not settings.private
        self._allowances: defaultdict[str, AsyncLimiter] = defaultdict(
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

        handler = stream if method.streams_responses else answer
        return replace(method, handler=handler, admit=self.keyring.caller)

    @asynccontextmanager
    async def _call(self, method: Method, request: Any) -> AsyncIterator[tuple[Any, Trail]]:
        caller.set(await self.keyring.caller())
        await self._check_rate()
        trail = Trail(self._log, method)
        if refusal := _refusal(method):
            asked = method.request_class() if method.streams_requests else request
            await trail.refused(asked)
            raise ForbiddenError(refusal)
        try:
            if method.streams_requests:
                yield self._noted(request, trail), trail
            else:
                await trail.note(request)
                yield request, trail
            await trail.written()
        except StillwatchError as error:
            await trail.failed(error)
            raise

    async def _noted(self, requests: AsyncIterator[Any], trail: Trail) -> AsyncIterator[Any]:
        async for request in requests:
            await self._check_still_in_force()
            if not any(field.name == "chunk" for field, _ in request.ListFields()):
                await trail.note(request)
            yield request

    async def _check_rate(self) -> None:
        if not self._limited:
            return
        allowance = self._allowances[caller.get().key_id]
        if not allowance.has_capacity():
            raise BusyError(
                f"this key is past its {self._rate:g} calls a second; slow down, or use a bulk call"
            )
        await allowance.acquire()

    async def _check_still_in_force(self) -> None:
        # No key can be revoked during an outage, so a stream outlasts one.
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
