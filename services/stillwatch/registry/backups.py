"""Backups: every table of a site, copied into one SQLite file and back, whatever holds the site."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, UnavailableError
from stillwatch.registry import site, tables
from stillwatch.registry.database import SCHEMA, migrate, schema_of, transaction
from stillwatch.registry.engines import Engines, Sqlite
from stillwatch.registry.people import count_people

ROWS_AT_ONCE = 250

GENERATION = tables.calibration.generations.c.number


def back_up(engines: Engines, path: Path) -> int:
    """Write the site as of one moment, and return how many people that is.

    The file appears whole or not at all, and only its owner can read it.
    """
    with tempfile.TemporaryDirectory(prefix=".stillwatch-", dir=path.parent) as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        with _file(draft, "rw") as file, transaction(engines.writes) as source:
            engines.freeze_view(source)
            if not schema_of(source) or not site.exists(source):
                raise NotFoundError(f"there is no site in {engines.name}")
            if schema_of(source) != SCHEMA:
                raise InvalidInputError("another release wrote this site; back it up with that one")
            migrate(file)
            with transaction(file.writes) as target:
                for table in tables.metadata.sorted_tables:
                    _copy(table, source, target)
                people = count_people(target)
        draft.replace(path)
    _sync(path.parent)
    return people


def restore(engines: Engines, path: Path, replace: bool) -> int:
    """Make the site what the backup holds, in one transaction. Returns how many people that is."""
    with _file(path, "ro") as file:
        _check_backup(file)
        migrate(engines)
        with transaction(file.reads) as source, transaction(engines.writes) as target:
            file.freeze_view(source)
            engines.lock(target, lengthy=True)
            if not replace and _is_used(target):
                raise AlreadyExistsError(
                    f"{engines.name} holds a site already; --replace erases it for the backup"
                )
            _replace(engines, source, target)
            return count_people(target)


def _replace(engines: Engines, source: Connection, target: Connection) -> None:
    # The shards that are running belong to this site, whatever the backup's had.
    shards = target.scalar(sql.select(tables.site.site.c.shards)) or 0
    copied = [
        each for each in tables.metadata.sorted_tables if each is not tables.site.shard_replicas
    ]
    # Running services keep generations by number, so none that they have seen may come back.
    seen = target.scalar(sql.select(sql.func.max(GENERATION))) or 0
    shift = max(seen + 1 - site.snapshot(source).generation, 0)
    for table in reversed(copied):
        target.execute(sql.delete(table))
    for table in copied:
        _copy(table, source, target, shift)
        engines.settle(target, table)
    counters = tables.site.site.c
    target.execute(
        sql.update(tables.site.site).values(
            epoch=uuid.uuid4().hex,
            shards=shards,
            generation=counters.generation + shift,
            # Past any cursor that a watcher holds, even from a database that has been lost.
            alert_number=time.time_ns() // 1_000_000,
        )
    )


def _copy(table: sql.Table, source: Connection, target: Connection, shift: int = 0) -> None:
    """`shift` is added to the numbers of generations."""
    columns = [
        (each + shift).label(each.name)
        if each is GENERATION or each.references(GENERATION)
        else each
        for each in table.columns
    ]
    rows = source.execute(sql.select(*columns).execution_options(yield_per=ROWS_AT_ONCE))
    for part in rows.partitions():
        target.execute(sql.insert(table), [row._asdict() for row in part])


def _is_used(db: Connection) -> bool:
    """A registry founds an empty site as it starts, which nobody would miss."""
    made_by_users = (
        tables.people.changes,
        tables.cameras.cameras,
        tables.calibration.calibration_faces,
    )
    return any(db.scalar(sql.select(sql.exists().select_from(each))) for each in made_by_users)


def _check_backup(file: Engines) -> None:
    try:
        with transaction(file.reads) as db:
            schema = schema_of(db)
            whole = schema and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
            if whole and schema != SCHEMA:
                raise InvalidInputError(
                    "another release wrote the backup: restore it with that one, then upgrade"
                )
            if whole and site.exists(db):
                return
    except UnavailableError:
        pass
    raise InvalidInputError("the file is not a Stillwatch backup, or it is damaged or cut short")


@contextmanager
def _file(path: Path, mode: str) -> Iterator[Engines]:
    file = Sqlite(path, mode=mode)
    try:
        yield file
    finally:
        file.dispose()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
