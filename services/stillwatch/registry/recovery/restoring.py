"""Making a site what a backup holds, less what has been erased or revoked since."""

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
from stillwatch.registry.recovery import ledger
from stillwatch.registry.recovery.backups import (
    File,
    Row,
    count_stored_people,
    opened,
    read_rows,
    write_rows,
)
from stillwatch.registry.storage.database import migrate, transaction
from stillwatch.registry.storage.engines import Engines, owe_rewrite
from stillwatch.registry.tables.access import keys
from stillwatch.registry.tables.calibration import calibration_faces
from stillwatch.registry.tables.outbox import disclosures, outbox, receivers
from stillwatch.registry.tables.people import people
from stillwatch.registry.tables.retention import calibration_erasures, erasures
from stillwatch.v1.access_pb2 import ACTION_CHANGED

GENERATION = tables.calibration.generations.c.number

RUNNING = (tables.site.shard_replicas, tables.cameras.replicas)
"""The processes that are running belong to this site, whatever the backup's had."""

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
    """In force in the backup, with nothing later to say that they still were."""


def restore(
    engines: Engines,
    file: File,
    replace: bool,
    later: Sequence[Path] = (),
    keep_keys: bool = False,
) -> Restored:
    """In one transaction. `later` names newer backups or ledgers of the same site."""
    with ExitStack() as stack:
        backup = stack.enter_context(opened(file))
        if not site.exists(backup):
            raise InvalidInputError("that is a ledger, not a backup; give it with --later")
        ledgers = [stack.enter_context(opened(each)) for each in later]
        for name, each in zip(later, ledgers, strict=True):
            if not ledger.follows(each, backup):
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
        same_site = ledger.follows(target, backup)
        if same_site or ledgers:
            restored.known_until = time.time() if same_site else ledger.last_heard(ledgers[0])
        _merge_ledgers(backup, ledgers, target, restored, keep_keys)
        _replace(engines, backup, target, restored, same_site)
        restored.people = count_stored_people(target)
        details = (
            f"people={restored.people} left_out={len(restored.people_left_out)} "
            f"keys_revoked={len(restored.keys_revoked_now)} "
            f"later_erasures={'known' if restored.known_until else 'unknown'}"
        )
        audit.record(target, ACTION_CHANGED, "Restore", details=details)
        if used:
            owe_rewrite(target)
    engines.scrub(math.inf if used else 0)
    return restored


def _merge_ledgers(
    backup: Connection,
    ledgers: list[Connection],
    target: Connection,
    restored: Restored,
    keep_keys: bool,
) -> None:
    in_force = sql.select(keys.c.key_id).where(keys.c.revoked == 0)
    theirs = set(backup.scalars(in_force))
    # Newest first: of a retention period, the first account holds.
    for each in ledgers:
        ledger.merge(each, target)
    vouched_for = set(target.scalars(in_force))
    ledger.merge(backup, target)
    standing = set(target.scalars(in_force))
    restored.keys_still_revoked = sorted(theirs - standing)
    if not keep_keys:
        restored.keys_revoked_now = sorted(standing - vouched_for)
        doubtful = keys.c.key_id.in_(restored.keys_revoked_now)
        target.execute(sql.update(keys).where(doubtful).values(revoked=time.time()))


def _replace(
    engines: Engines, backup: Connection, target: Connection, restored: Restored, same_site: bool
) -> None:
    counters = tables.site.site.c
    shards = target.scalar(sql.select(counters.shards)) or 0
    # Past any cursor that a watcher holds. The date stands in for a database that has been lost.
    cursors = [each.scalar(sql.select(counters.alert_number)) or 0 for each in (backup, target)]
    alert_number = max(*cursors, time.time_ns() // 1_000_000)
    # Running services keep generations by number, so none that they have seen may come back.
    seen = target.scalar(sql.select(sql.func.max(GENERATION))) or 0
    shift = max(seen + 1 - site.snapshot(backup).generation, 0)
    # A receiver that was removed must not hear again, nor any receiver hear old news twice.
    own = {table: list(read_rows(target, table)) for table in DELIVERIES if same_site}
    sieve = _Sieve(backup, target, restored)
    copied = [t for t in tables.metadata.sorted_tables if t not in (*RUNNING, *ledger.TABLES)]
    for table in reversed(copied):
        target.execute(sql.delete(table))
    for table in copied:
        parts = own[table] if table in own else read_rows(backup, table)
        write_rows(target, table, sieve(table, _shifted(table, parts, shift)))
        engines.settle(target, table)
    names = sql.select(receivers.c.receiver_id)
    restored.receivers_left_out = sorted({*backup.scalars(names)} - {*target.scalars(names)})
    target.execute(
        sql.update(tables.site.site).values(
            epoch=uuid.uuid4().hex,
            shards=shards,
            generation=counters.generation + shift,
            alert_number=alert_number,
        )
    )


class _Sieve:
    """Holds back what has been erased, and all that belongs to it, so that it is never written."""

    def __init__(self, backup: Connection, target: Connection, restored: Restored) -> None:
        self._target, self._restored = target, restored
        self._people = ledger.erased_since(backup, target, erasures)
        self._cameras = ledger.erased_since(backup, target, calibration_erasures)
        self._owners = {key.column for t in tables.metadata.sorted_tables for key in t.foreign_keys}
        self._written: defaultdict[sql.Column[Any], set[Any]] = defaultdict(lambda: {None})

    def __call__(self, table: sql.Table, parts: Iterable[list[Row]]) -> Iterator[list[Row]]:
        """Tables have to come after those that own their rows."""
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
    """With `shift` added to the numbers of generations."""
    names = [c.name for c in table.columns if c is GENERATION or c.references(GENERATION)]
    return ([row | {name: row[name] + shift for name in names} for row in part] for part in parts)


def _is_used(db: Connection) -> bool:
    """A registry founds an empty site as it starts, which nobody would miss."""
    made_by_users = (tables.people.changes, tables.cameras.cameras, calibration_faces, receivers)
    return any(db.scalar(sql.select(sql.exists().select_from(each))) for each in made_by_users)
