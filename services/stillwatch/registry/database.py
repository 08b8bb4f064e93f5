"""Opening the database, and running the registry's methods in transactions."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import NotReadyError, UnavailableError
from stillwatch.registry import tables

SCHEMA = "0001"
"""The newest migration. Knowing it here spares every command the loading of Alembic."""

T = TypeVar("T")
Request = TypeVar("Request")
StoreT = TypeVar("StoreT", bound="Store")


class Database:
    def __init__(self, home: Path) -> None:
        path = home / "stillwatch.db"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite gives its journal the same permissions.
            path.touch(mode=0o600)
        except OSError as error:
            raise NotReadyError(f"STILLWATCH_HOME, {home}, is unusable: {error.strerror}") from None
        url = sql.URL.create("sqlite", database=str(path))
        self.engine = sql.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
        sql.event.listen(self.engine, "connect", _configure_sqlite)
        self._readers = ThreadPoolExecutor(3, "database-read")
        # Writes take turns anyway, and a queue here is faster than waiting on the lock.
        self._writer = ThreadPoolExecutor(1, "database-write")

    async def migrate(self) -> None:
        await self._run(self._writer, _migrate)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await self._run(self._readers, work)

    async def write(self, work: Callable[[Connection], T]) -> T:
        def locked(db: Connection) -> T:
            db.execute(sql.update(tables.site).values(id=1))
            return work(db)

        return await self._run(self._writer, locked)

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        self.engine.dispose()

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[Connection], T]) -> T:
        def transaction() -> T:
            try:
                with self.engine.begin() as db:
                    return work(db)
            except (sql.exc.IntegrityError, sql.exc.ProgrammingError):
                raise
            except sql.exc.DatabaseError as error:
                raise UnavailableError(f"the database failed: {error.orig}") from error

        return await asyncio.get_running_loop().run_in_executor(threads, transaction)


class Store:
    """A service whose methods are transactions."""

    def __init__(self, database: Database) -> None:
        self.database = database


Transaction = Callable[[StoreT, Connection, Request], T]
Handler = Callable[[StoreT, Request], Awaitable[T]]


def reading(method: Transaction[StoreT, Request, T]) -> Handler[StoreT, Request, T]:
    """Each statement of the method sees all that was committed before it."""

    @functools.wraps(method)
    def handler(store: StoreT, request: Request) -> Awaitable[T]:
        return store.database.read(lambda db: method(store, db, request))

    return handler


def writing(method: Transaction[StoreT, Request, T]) -> Handler[StoreT, Request, T]:
    """The method runs alone, and is on disk, whole or not at all, before it is answered."""

    @functools.wraps(method)
    def handler(store: StoreT, request: Request) -> Awaitable[T]:
        return store.database.write(lambda db: method(store, db, request))

    return handler


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(db: Connection) -> None:
    if sql.inspect(db).has_table("alembic_version"):
        found = db.scalar(sql.text("SELECT version_num FROM alembic_version"))
        if found == SCHEMA:
            return
        if found > SCHEMA:
            raise NotReadyError("a newer release of Stillwatch wrote this site; upgrade to open it")
    from alembic import command, config

    # Makes the migration one transaction, and has a second process wait for it.
    db.exec_driver_sql("BEGIN IMMEDIATE")
    options = config.Config(attributes={"connection": db})
    options.set_main_option("script_location", "stillwatch.registry:migrations")
    command.upgrade(options, "head")
