"""Backups: a site's tables, copied into one SQLite file, whatever holds the site."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.drafts import private_file
from stillwatch.errors import InvalidInputError, NotFoundError, NotReadyError, UnavailableError
from stillwatch.registry import site, tables
from stillwatch.registry.access import audit
from stillwatch.registry.recovery import ledger
from stillwatch.registry.storage.database import (
    SCHEMA,
    check_schema,
    migrate,
    schema_of,
    transaction,
)
from stillwatch.registry.storage.engines import Engines, Sqlite, SqliteCopy
from stillwatch.v1.access_pb2 import ACTION_EXPORTED

ROWS_AT_ONCE = 250

Row = dict[str, Any]

log = logging.getLogger(__name__)


def back_up(engines: Engines, path: Path, ledger_only: bool = False) -> int:
    """Write the site as of one moment, and return how many people that is.

    A site of an older schema is copied as it is, so the release that wrote it can restore it.
    """
    with transaction(engines.reads) as db:
        check_schema(schema_of(db), "this site")
        if not schema_of(db) or not site.exists(db):
            raise NotFoundError(f"there is no site in {engines.name}")
    if not ledger_only:
        _log_backup(engines)
    with (
        private_file(path) as draft,
        _file(draft, "rw") as file,
        transaction(engines.writes) as source,
    ):
        engines.freeze_view(source)
        migrate(file, schema_of(source))
        with transaction(file.writes) as target:
            schema = sql.MetaData()
            schema.reflect(target)
            for table in schema.sorted_tables:
                if table.name == "alembic_version":
                    continue
                # A migration may have put rows in it.
                target.execute(sql.delete(table))
                if not ledger_only or table.name in {each.name for each in ledger.TABLES}:
                    write_rows(target, table, read_rows(source, table))
            return count_stored_people(target)


@contextmanager
def opened(path: Path) -> Iterator[Connection]:
    """A backup or a ledger that is whole, in today's schema. The file itself is never changed."""
    with ExitStack() as stack:
        file = stack.enter_context(_file(path, "ro"))
        if _schema_if_whole(file) != SCHEMA:
            file = SqliteCopy(file)
            stack.callback(file.dispose)
            migrate(file)
        with transaction(file.reads) as db:
            file.freeze_view(db)
            yield db


def count_stored_people(db: Connection) -> int:
    """Those who have expired or left count too, so the date plays no part."""
    return db.execute(sql.select(sql.func.count()).select_from(tables.people.people)).scalar_one()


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


def _schema_if_whole(file: Engines) -> str:
    try:
        with transaction(file.reads) as db:
            schema = schema_of(db)
            if schema and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok":
                check_schema(schema, file.name)
                return schema
    except UnavailableError:
        pass
    raise InvalidInputError(f"{file.name} is not a Stillwatch backup, or is damaged or cut short")


@contextmanager
def _file(path: Path, mode: str) -> Iterator[Sqlite]:
    file = Sqlite(path, mode=mode)
    try:
        yield file
    finally:
        file.dispose()
