"""Writes public calls into the audit log."""

import asyncio
import json
import re
import unicodedata
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from stillwatch.bus.bus import Bus
from stillwatch.bus.callers import caller, credentials
from stillwatch.bus.endpoint import Method
from stillwatch.bus.logs import request_id
from stillwatch.bus.tasks import start_shared
from stillwatch.errors import TRANSIENT, ForbiddenError, StillwatchError
from stillwatch.gateway.retrying import retry_transient
from stillwatch.limits import MAX_ID_CHARACTERS
from stillwatch.v1.access_pb2 import (
    ACTION_CHANGED,
    ACTION_EXPORTED,
    ACTION_SEARCHED,
    ACTION_VIEWED,
    Action,
)
from stillwatch.v1.admission_pb2 import AppendAuditRequest
from stillwatch.v1.admission_pb2_grpc import AdmissionServiceStub
from stillwatch.v1.audit_pb2 import AuditEntry
from stillwatch.validation.identifiers import terminal_safe

LOGGED_FIELDS = re.compile(
    r"\w+_ids?|\w*watchlists?|camera|holder|recognizer|false_alarm_rate|paths"
)
"""Only these fields' values are logged, besides those of booleans and enums."""

MISPLACED_SECRET = re.compile(r"://|stillwatch_\w{8}_\w{64}")
MAX_DETAILS_CHARACTERS = 10_000

READS = (ACTION_VIEWED, ACTION_SEARCHED, ACTION_EXPORTED)


def entry_for(method: str, action: Action.ValueType, request: Message) -> AuditEntry:
    entry = AuditEntry(
        actor=caller.get().name,
        key_id=caller.get().key_id,
        action=action,
        method=method,
        request_id=request_id.get(),
        address=_text(credentials.get().address),
    )
    entry.time.GetCurrentTime()
    details = []
    for field, value in _values(request):
        if field.name == "person_id" and not entry.person_id:
            entry.person_id = _text(value)
        elif field.enum_type:
            choice = field.enum_type.values_by_number.get(value)
            details.append(f"{field.name}={choice.name if choice else value}")
        elif LOGGED_FIELDS.fullmatch(field.name):
            text = _text(str(value))
            plain = re.fullmatch(r"[\w.-]+", text)
            details.append(
                f"{field.name}={text if plain else json.dumps(text, ensure_ascii=False)}"
            )
        elif value is True or action == ACTION_CHANGED:
            details.append(field.name)
    entry.details = " ".join(dict.fromkeys(details))[:MAX_DETAILS_CHARACTERS]
    return entry


def _values(message: Message) -> Iterator[tuple[FieldDescriptor, Any]]:
    for field, value in message.ListFields():
        for each in value if field.is_repeated else [value]:
            if isinstance(each, Message) and each.DESCRIPTOR.name != "Timestamp":
                yield from _values(each)
            else:
                yield field, each


def _text(given: str) -> str:
    """A request is logged before it is checked, so this may be anything."""
    text = terminal_safe(unicodedata.normalize("NFC", given[: 4 * MAX_ID_CHARACTERS]).strip())
    return "(withheld)" if MISPLACED_SECRET.search(text) else text[:MAX_ID_CHARACTERS]


class AuditLog:
    """Entries that arrive during one commit are batched into the next."""

    def __init__(self, bus: Bus) -> None:
        self._registry = AdmissionServiceStub(bus.channel())
        self._batch: AppendAuditRequest | None = None
        self._last: asyncio.Task[None] | None = None

    def append(self, entry: AuditEntry) -> asyncio.Future[None]:
        """The future is done once the entry is committed. It is shared, so shield it."""
        if self._batch is None or self._last is None:
            self._batch = AppendAuditRequest()
            self._last = start_shared(self._commit(self._batch, self._last))
        self._batch.entry_ids.append(uuid.uuid4().hex)
        self._batch.entries.append(entry)
        return self._last

    async def _commit(self, batch: AppendAuditRequest, before: asyncio.Task[None] | None) -> None:
        if before and not before.done():
            # The wait is short, since that commit may be stuck on a registry replica that has died.
            await asyncio.wait([before], timeout=0.1)
        self._batch = None
        await retry_transient(lambda: self._registry.AppendAudit(batch))


class Trail:
    """One call's entries. They are committed before a change is made or a read is answered."""

    def __init__(self, log: AuditLog, method: Method) -> None:
        self._log, self._name = log, method.descriptor.name
        self._action = method.access.action
        self._last: AuditEntry | None = None
        self._unanswered: deque[AuditEntry] = deque()
        self._commits: set[asyncio.Future[None]] = set()

    async def note(self, request: Message) -> None:
        if not self._action:
            return
        entry, first = entry_for(self._name, self._action, request), self._last is None
        # Identical changes in one stream, such as a thousand calibration photos, share an entry.
        if not self._last or self._action != ACTION_CHANGED or entry.details != self._last.details:
            self._commits.add(self._log.append(entry))
        self._last = entry
        self._unanswered.append(entry)
        # Only the first item waits. A later one's entry is committed while its faces are found.
        if first and self._action not in READS:
            await self.written()

    def note_committed(self, entry: AuditEntry) -> None:
        """Take over an entry that was committed by other means, so that a failure is logged too."""
        self._last = entry

    def note_answer(self, response: Any) -> None:
        """Log the failure of one item of a bulk call."""
        if "failure" in response.DESCRIPTOR.fields_by_name and self._unanswered:
            entry = self._unanswered.popleft()
            if response.failure.code:
                self._note_failure(entry, response.failure.code)

    async def refused(self, request: Message) -> None:
        self._note_failure(entry_for(self._name, self._action, request), ForbiddenError.code)
        await self.written()

    async def failed(self, error: StillwatchError) -> None:
        if self._last:
            self._note_failure(self._last, error.code)
        # An outage is reported without waiting for its entry, which may never be committed.
        if not isinstance(error, TRANSIENT):
            with suppress(StillwatchError):
                await self.written()

    async def written(self) -> None:
        while self._commits:
            await asyncio.shield(self._commits.pop())

    def _note_failure(self, entry: AuditEntry, code: str) -> None:
        entry.failure = code
        entry.time.GetCurrentTime()
        self._commits.add(self._log.append(entry))
