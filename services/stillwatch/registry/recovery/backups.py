"""Backups: a site's tables, copied into one SQLite file, whatever holds the site."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.drafts import private_file
from stillwatch.errors import InvalidInputError, NotFoundError, NotReadyError, UnavailableError
from stillwatch.registry import site, tables
from stillwatch.registry.access import audit
from stillwatch.registry.recovery import ledger
from stillwatch.registry.storage.database import SCHEMA, migrate, schema_of, transaction
from stillwatch.registry.storage.engines import Engines, Sqlite
from stillwatch.registry.watchlists.people import count_people
from stillwatch.v1.access_pb2 import ACTION_EXPORTED

ROWS_AT_ONCE = 250

Row = dict[str, Any]

log = logging.getLogger(__name__)


def back_up(engines: Engines, path: Path, ledger_only: bool = False) -> int:
    """Write the site as of one moment, and return how many people that is."""
    with transaction(engines.reads) as db:
        if not schema_of(db) or not site.exists(db):
            raise NotFoundError(f"there is no site in {engines.name}")
        if schema_of(db) != SCHEMA:
            raise InvalidInputError("another release wrote this site; back it up with that one")
    if not ledger_only:
        _log_backup(engines)
    with (
        private_file(path) as draft,
        _file(draft, "rw") as file,
        transaction(engines.writes) as source,
    ):
        engines.freeze_view(source)
        migrate(file)
        with transaction(file.writes) as target:
            for table in ledger.TABLES if ledger_only else tables.metadata.sorted_tables:
                write_rows(target, table, read_rows(source, table))
            return count_people(target)


@contextmanager
def opened(path: Path) -> Iterator[Connection]:
    """A backup or a ledger that is whole."""
    with _file(path, "ro") as file:
        _check_whole(file)
        with transaction(file.reads) as db:
            file.freeze_view(db)
            yield db


def read_rows(db: Connection, table: sql.Table) -> Iterator[list[Row]]:
    rows = db.execute(sql.select(table).execution_options(yield_per=ROWS_AT_ONCE))
    return ([row._asdict() for row in part] for part in rows.partitions())


def write_rows(db: Connection, table: sql.Table, parts: Iterable[list[Row]]) -> None:
    for part in filter(None, parts):
        db.execute(sql.insert(table), part)


def _log_backup(engines: Engines) -> None:
    try:
        with transaction(engines.writes) as db:
            audit.record(db, ACTION_EXPORTED, "Backup")
    except (UnavailableError, NotReadyError) as error:
        # A site whose disk is full needs its backup most of all.
        log.warning("the audit log will not show this backup: %s", error)


def _check_whole(file: Engines) -> None:
    try:
        with transaction(file.reads) as db:
            schema = schema_of(db)
            if schema and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok":
                if schema == SCHEMA:
                    return
                raise InvalidInputError(
                    "another release wrote the backup: restore it with that one, then upgrade"
                )
    except UnavailableError:
        pass
    raise InvalidInputError(f"{file.name} is not a Stillwatch backup, or is damaged or cut short")


@contextmanager
def _file(path: Path, mode: str) -> Iterator[Engines]:
    file = Sqlite(path, mode=mode)
    try:
        yield file
    finally:
        file.dispose()
