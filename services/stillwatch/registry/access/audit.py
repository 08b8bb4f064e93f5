"""The audit log. Nothing here changes an entry or removes one."""

import time
import uuid
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import SYSTEM_CALLER
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry import paging
from stillwatch.registry.storage.database import Store, reading
from stillwatch.registry.tables.access import audit
from stillwatch.v1 import audit_pb2 as api
from stillwatch.v1.access_pb2 import Action
from stillwatch.v1.admission_pb2 import AppendAuditRequest, AppendAuditResponse
from stillwatch.validation.identifiers import clean_text

FIELDS = [name for name in api.AuditEntry.DESCRIPTOR.fields_by_name if name != "time"]


class Audit(Store):
    async def AppendAudit(self, request: AppendAuditRequest) -> AppendAuditResponse:
        await self.database.append(
            audit, [*map(_row, request.entry_ids, request.entries, strict=True)]
        )
        return AppendAuditResponse()

    @reading
    def ListAuditEntries(
        self, db: Connection, request: api.ListAuditEntriesRequest
    ) -> api.ListAuditEntriesResponse:
        size, query = paging.page_size(request.page_size), sql.select(audit)
        wanted = {
            "actor": clean_text(request.actor, "actor"),
            "person_id": clean_text(request.person_id, "person id"),
            "action": request.action,
        }
        query = query.filter_by(**{name: value for name, value in wanted.items() if value})
        if request.HasField("since"):
            query = query.where(audit.c.time >= request.since.ToMicroseconds() / 1e6)
        if request.HasField("until"):
            query = query.where(audit.c.time < request.until.ToMicroseconds() / 1e6)
        if request.page_token:
            last, number = paging.token_position(request.page_token)
            earlier = (audit.c.time < last) | (audit.c.number < number)
            query = query.where(audit.c.time <= last, earlier)
        newest_first = query.order_by(audit.c.time.desc(), audit.c.number.desc())
        rows = db.execute(newest_first.limit(size + 1)).all()
        token = paging.position_token(rows[-2].time, rows[-2].number) if len(rows) > size else ""
        return api.ListAuditEntriesResponse(
            entries=map(entry_of, rows[:size]), next_page_token=token
        )


def record(
    db: Connection, action: Action.ValueType, method: str, person_id: str = "", details: str = ""
) -> None:
    """Log what the registry does by itself, in the transaction that does it."""
    entry = api.AuditEntry(
        actor=SYSTEM_CALLER.name, action=action, method=method, person_id=person_id, details=details
    )
    entry.time.CopyFrom(timestamp(time.time()))
    db.execute(sql.insert(audit), _row(uuid.uuid4().hex, entry))


def entry_of(row: Any) -> api.AuditEntry:
    return api.AuditEntry(time=timestamp(row.time), **{name: getattr(row, name) for name in FIELDS})


def _row(entry_id: str, entry: api.AuditEntry) -> dict[str, Any]:
    row = {name: getattr(entry, name) for name in FIELDS}
    return {"entry_id": entry_id, "time": entry.time.ToMicroseconds() / 1e6, **row}
