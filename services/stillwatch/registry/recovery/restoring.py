"""Restoring a backup, without what has been erased or revoked since it was made."""

import math
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import AlreadyExistsError, InvalidInputError
from stillwatch.registry import site, tables
from stillwatch.registry.access import audit
from stillwatch.registry.recovery import backups, ledger
from stillwatch.registry.recovery.backups import PathOrStream, Row, open_backup, read_rows
from stillwatch.registry.storage.database import migrate, transaction
from stillwatch.registry.storage.engines import Engines, request_rewrite
from stillwatch.registry.tables.access import keys
from stillwatch.registry.tables.calibration import calibration_faces
from stillwatch.registry.tables.outbox import disclosures, outbox, receivers
from stillwatch.registry.tables.people import people
from stillwatch.registry.tables.retention import calibration_erasures, erasures
from stillwatch.v1.access_pb2 import ACTION_CHANGED

GENERATION = tables.calibration.generations.c.number

RUNNING = (tables.cluster.leases,)
"""These tables name the processes that are running now, so a restore leaves them alone."""

DELIVERIES = (receivers, outbox, disclosures)


@dataclass
class Restored:
    people: int = 0
    known_until: float | None = None
    """How far past the backup erasures and revocations are known, if at all."""
    people_left_out: list[str] = field(default_factory=list)
    calibration_faces_left_out: int = 0
    receivers_left_out: list[str] = field(default_factory=list)
    keys_still_revoked: list[str] = field(default_factory=list)
    keys_revoked_now: list[str] = field(default_factory=list)
    """Keys that were valid in the backup, with no later record to show that they still are."""


def restore(
    engines: Engines,
    file: PathOrStream,
    replace: bool,
    later: Sequence[Path] = (),
    keep_keys: bool = False,
) -> Restored:
    """Restore in one transaction. `later` names newer backups or ledgers of the same site."""
    with ExitStack() as stack:
        backup = stack.enter_context(open_backup(file))
        if not site.exists(backup):
            raise InvalidInputError("that is a ledger, not a backup; give it with --later")
        ledgers = [stack.enter_context(open_backup(each)) for each in later]
        for name, each in zip(later, ledgers, strict=True):
            if not ledger.continues(each, backup):
                raise InvalidInputError(f"{name} is older than the backup, or is another site's")
        ledgers = ledger.newest_first(ledgers)
        migrate(engines)
        target = stack.enter_context(transaction(engines.writes))
        engines.lock(target, lengthy=True)
        if (used := _is_used(target)) and not replace:
            raise AlreadyExistsError(
                f"{engines.name} holds a site already; --replace erases it for the backup"
            )
        restored = Restored()
        same_site = ledger.continues(target, backup)
        if same_site or ledgers:
            restored.known_until = time.time() if same_site else ledger.last_entry_time(ledgers[0])
        _merge_ledgers(backup, ledgers, target, restored, keep_keys)
        _replace(engines, backup, target, restored, same_site)
        restored.people = backups.count_stored_people(target)
        details = (
            f"people={restored.people} left_out={len(restored.people_left_out)} "
            f"keys_revoked={len(restored.keys_revoked_now)} "
            f"later_erasures={'known' if restored.known_until else 'unknown'}"
        )
        audit.record(target, ACTION_CHANGED, "Restore", details=details)
        if used:
            request_rewrite(target)
    engines.scrub(math.inf if used else 0)
    return restored


def _merge_ledgers(
    backup: Connection,
    ledgers: list[Connection],
    target: Connection,
    restored: Restored,
    keep_keys: bool,
) -> None:
    unrevoked_keys = sql.select(keys.c.key_id).where(keys.c.revoked == 0)
    theirs = set(backup.scalars(unrevoked_keys))
    # The newest ledger goes first, because the first value merged for a retention period wins.
    for each in ledgers:
        ledger.merge(each, target)
    confirmed = set(target.scalars(unrevoked_keys))
    ledger.merge(backup, target)
    unrevoked = set(target.scalars(unrevoked_keys))
    restored.keys_still_revoked = sorted(theirs - unrevoked)
    if not keep_keys:
        restored.keys_revoked_now = sorted(unrevoked - confirmed)
        unconfirmed = keys.c.key_id.in_(restored.keys_revoked_now)
        target.execute(sql.update(keys).where(unconfirmed).values(revoked=time.time()))


def _replace(
    engines: Engines, backup: Connection, target: Connection, restored: Restored, same_site: bool
) -> None:
    counters = tables.site.site.c
    shards = target.scalar(sql.select(counters.shards)) or 0
    # Number new alerts past every watcher's cursor. The clock covers a database that was lost.
    cursors = [each.scalar(sql.select(counters.alert_number)) or 0 for each in (backup, target)]
    alert_number = max(*cursors, time.time_ns() // 1_000_000)
    # Running services cache generations by number, so a number must never be used again.
    seen = target.scalar(sql.select(sql.func.max(GENERATION))) or 0
    shift = max(seen + 1 - site.snapshot(backup).generation, 0)
    # Keep the site's own receivers and outbox, so that no removed receiver or sent event returns.
    own = {table: list(read_rows(target, table)) for table in DELIVERIES if same_site}
    unerased = _ErasureFilter(backup, target, restored)
    copied = [t for t in tables.metadata.sorted_tables if t not in (*RUNNING, *ledger.TABLES)]
    for table in reversed(copied):
        target.execute(sql.delete(table))
    for table in copied:
        parts = own[table] if table in own else read_rows(backup, table)
        backups.write_rows(target, table, unerased(table, _shifted(table, parts, shift)))
        engines.after_bulk_load(target, table)
    names = sql.select(receivers.c.receiver_id)
    restored.receivers_left_out = sorted({*backup.scalars(names)} - {*target.scalars(names)})
    update = sql.update(tables.site.site).values(epoch=uuid.uuid4().hex, shards=shards)
    target.execute(update.values(generation=counters.generation + shift, alert_number=alert_number))


class _ErasureFilter:
    """Filters out erased rows and all rows that refer to them, so that they are never written."""

    def __init__(self, backup: Connection, target: Connection, restored: Restored) -> None:
        self._target, self._restored = target, restored
        self._people = ledger.erased_since(backup, target, erasures)
        self._cameras = ledger.erased_since(backup, target, calibration_erasures)
        self._owners = {key.column for t in tables.metadata.sorted_tables for key in t.foreign_keys}
        self._written: defaultdict[sql.Column[Any], set[Any]] = defaultdict(lambda: {None})

    def __call__(self, table: sql.Table, parts: Iterable[list[Row]]) -> Iterator[list[Row]]:
        """Call it for each table after the tables that it refers to."""
        for part in parts:
            kept = [row for row in part if self._passes(table, row)]
            for column in self._owners.intersection(table.columns):
                self._written[column].update(row[column.name] for row in kept)
            yield kept

    def _passes(self, table: sql.Table, row: Row) -> bool:
        erased = table is people and row["created"] <= self._people.get(row["key"], -1)
        if erased and not ledger.erased_early(self._target, row):
            self._restored.people_left_out.append(row["person_id"])
            return False
        if table is calibration_faces and row["added"] <= self._cameras.get(row["camera"], -1):
            self._restored.calibration_faces_left_out += 1
            return False
        return all(row[key.parent.name] in self._written[key.column] for key in table.foreign_keys)


def _shifted(table: sql.Table, parts: Iterable[list[Row]], shift: int) -> Iterator[list[Row]]:
    """The rows, with `shift` added to every generation number."""
    names = [c.name for c in table.columns if c is GENERATION or c.references(GENERATION)]
    return ([row | {name: row[name] + shift for name in names} for row in part] for part in parts)


def _is_used(db: Connection) -> bool:
    """Whether users have stored anything. A registry creates an empty site when it starts."""
    made_by_users = (tables.people.changes, tables.cameras.cameras, calibration_faces, receivers)
    return any(db.scalar(sql.select(sql.exists().select_from(each))) for each in made_by_users)
