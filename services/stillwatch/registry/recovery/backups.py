"""Backups: a site's tables, copied into one SQLite file, from either kind of database."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import InvalidInputError, NotFoundError, NotReadyError, UnavailableError
from stillwatch.private_files import private_file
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
from stillwatch.registry.storage.engines import Engines, Sqlite
from stillwatch.registry.storage.scratch import scratch_copy, scratch_file
from stillwatch.v1.access_pb2 import ACTION_EXPORTED

ROWS_PER_BATCH = 250

Row = dict[str, Any]
PathOrStream = Path | IO[bytes]

log = logging.getLogger(__name__)


def back_up(engines: Engines, file: PathOrStream, ledger_only: bool = False) -> int:
    """Write the site as of one moment, and return how many people that is.

    A site of an older schema is copied as it is, so the release that wrote it can restore it.
    """
    with transaction(engines.reads) as db:
        check_schema(schema_of(db), "this site")
        if not schema_of(db) or not site.exists(db):
            raise NotFoundError(f"there is no site in {engines.name}")
    if not ledger_only:
        _log_backup(engines)
    with ExitStack() as stack:
        folder = None
        if isinstance(file, Path):
            folder = file.resolve().parent
            file = stack.enter_context(stack.enter_context(private_file(file)).open("wb"))
        copy, written = stack.enter_context(scratch_file(folder, "the backup"))
        people = _copy_site(engines, copy, ledger_only)
        shutil.copyfileobj(written, file)
        return people


def _copy_site(engines: Engines, copy: Engines, ledger_only: bool) -> int:
    with transaction(engines.writes) as source:
        engines.begin_snapshot(source)
        migrate(copy, schema_of(source))
        with transaction(copy.writes) as target:
            schema = sql.MetaData()
            schema.reflect(target)
            schema.remove(schema.tables["alembic_version"])
            for table in schema.sorted_tables:
                # A migration may have put rows in it.
                target.execute(sql.delete(table))
                if not ledger_only or table.name in {each.name for each in ledger.TABLES}:
                    write_rows(target, table, read_rows(source, table))
            return count_stored_people(target)


@contextmanager
def open_backup(file: PathOrStream) -> Iterator[Connection]:
    """Check a backup or ledger, and open it in today's schema. The file itself is never changed."""
    with ExitStack() as stack:
        if isinstance(file, Path):
            database = Sqlite(file, mode="ro")
            stack.callback(database.dispose)
        else:
            database, received = stack.enter_context(scratch_file(None, "the input"))
            shutil.copyfileobj(file, received)
            received.flush()
        if _check_intact(database) != SCHEMA:
            database = stack.enter_context(scratch_copy(database))
            migrate(database)
        with transaction(database.reads) as db:
            database.begin_snapshot(db)
            yield db


def count_stored_people(db: Connection) -> int:
    """People who have left count too, so the result does not depend on the clock."""
    return db.execute(sql.select(sql.func.count()).select_from(tables.people.people)).scalar_one()


def read_rows(db: Connection, table: sql.Table) -> Iterator[list[Row]]:
    rows = db.execute(sql.select(table).execution_options(yield_per=ROWS_PER_BATCH))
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


def _check_intact(file: Engines) -> str:
    try:
        with transaction(file.reads) as db:
            schema = schema_of(db)
            if schema and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok":
                check_schema(schema, file.name)
                return schema
    except UnavailableError:
        pass
    raise InvalidInputError(f"{file.name} is not a Stillwatch backup, or is damaged or cut short")
