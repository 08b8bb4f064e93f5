"""Opening the database, and running the registry's methods in transactions."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sql
from sqlalchemy import Connection
from tenacity import Retrying, retry_if_exception, stop_after_attempt

from stillwatch.errors import NotReadyError, UnavailableError
from stillwatch.registry.storage.engines import (
    READERS,
    Engines,
    disk_full_message,
    is_conflict,
    open_engines,
)
from stillwatch.registry.storage.locks import Lock
from stillwatch.settings import Settings

MIGRATIONS = Path(__file__).parents[1] / "migrations"

SCHEMA = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9][0-9][0-9][0-9]_*.py"))
"""The newest migration. It is read from the file names, because Alembic is slow to import."""

_retry = Retrying(retry=retry_if_exception(is_conflict), stop=stop_after_attempt(3), reraise=True)


class Database:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self.engines = open_engines(home, url)
        self._readers = ThreadPoolExecutor(READERS, "database-read")
        # A thread for each lock, so that a write queues only behind those that it has to wait for.
        self._writers = [
            ThreadPoolExecutor(1, "database-write") for _ in range(self.engines.writers)
        ]
        self.on_commit: Callable[[], object] = lambda: None
        """Called on the writer's thread after each commit under the site-wide lock."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        url = settings.database_url
        return cls(settings.home, url.get_secret_value() if url else None)

    async def migrate(self) -> None:
        await asyncio.wrap_future(self._writers[0].submit(migrate, self.engines))

    async def read[T](self, work: Callable[[Connection], T]) -> T:
        def unlocked() -> T:
            with transaction(self.engines.reads) as db:
                return work(db)

        return await self._run(self._readers, unlocked)

    async def write[T](self, work: Callable[[Connection], T], *locks: Lock) -> T:
        """Run `work` in a transaction that holds `locks`, which default to the site-wide one."""
        locks = locks or (Lock.SITE,)

        def commit() -> T:
            with transaction(self.engines.writes) as db:
                self.engines.lock(db, locks)
                result = work(db)
            if Lock.SITE in locks:
                self.on_commit()
            return result

        threads = self._writers[min(locks) % len(self._writers)]
        return await self._run(threads, lambda: _retry(commit))

    async def append(self, table: sql.Table, rows: list[dict[str, Any]]) -> None:
        """Commit those of the rows that are not there yet. This takes none of the locks."""
        await self.read(lambda db: db.execute(_insert_new(db.dialect.name, table), rows))

    def close(self) -> None:
        for threads in (self._readers, *self._writers):
            threads.shutdown(cancel_futures=True)
        self.engines.dispose()

    async def _run[T](self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        try:
            async with asyncio.timeout(self.engines.timeout_seconds):
                return await asyncio.get_running_loop().run_in_executor(
                    threads, copy_context().run, work
                )
        except TimeoutError:
            raise UnavailableError("the database did not answer in time") from None


class Store:
    """A service whose methods are transactions."""

    def __init__(self, database: Database) -> None:
        self.database = database


type Transaction[StoreT, Request, T] = Callable[[StoreT, Connection, Request], T]
type Handler[StoreT, Request, T] = Callable[[StoreT, Request], Awaitable[T]]


def reading[StoreT: Store, Request, T](
    method: Transaction[StoreT, Request, T],
) -> Handler[StoreT, Request, T]:
    """Each statement of the method sees all that was committed before it."""

    @functools.wraps(method)
    def handler(store: StoreT, request: Request) -> Awaitable[T]:
        return store.database.read(lambda db: method(store, db, request))

    return handler


def writing[StoreT: Store, Request, T](
    method: Transaction[StoreT, Request, T], *locks: Lock
) -> Handler[StoreT, Request, T]:
    """The method holds the site-wide lock, and is committed whole before it is answered."""

    @functools.wraps(method)
    def handler(store: StoreT, request: Request) -> Awaitable[T]:
        return store.database.write(lambda db: method(store, db, request), *locks)

    return handler


def locking[StoreT: Store, Request, T](
    *locks: Lock,
) -> Callable[[Transaction[StoreT, Request, T]], Handler[StoreT, Request, T]]:
    """Like `writing`, but the method holds exactly these locks."""
    return lambda method: writing(method, *locks)


@functools.cache
def _insert_new(dialect: str, table: sql.Table) -> Any:
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()


@contextmanager
def transaction(engine: sql.Engine) -> Iterator[Connection]:
    try:
        with engine.begin() as db:
            yield db
    except sql.exc.IntegrityError, sql.exc.DataError:
        raise
    except sql.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        # An outage ends by itself, but an error such as a missing privilege does not.
        lasting = isinstance(error, sql.exc.ProgrammingError)
        kind = NotReadyError if lasting else UnavailableError
        raise kind(disk_full_message(error.orig) or f"the database failed: {cause}") from error.orig


def schema_of(db: Connection) -> str:
    """The last migration applied to the database, or an empty string if none has been."""
    if not sql.inspect(db).has_table("alembic_version"):
        return ""
    return str(db.scalar(sql.text("SELECT version_num FROM alembic_version")) or "")


def check_schema(found: str, what: str) -> None:
    if found > SCHEMA:
        raise NotReadyError(f"a newer release of Stillwatch wrote {what}; upgrade to open it")


def migrate(engines: Engines, schema: str | None = None) -> bool:
    """Bring the schema up to date, or up to `schema`, whole or not at all.

    Returns whether it was behind.
    """
    schema = schema or SCHEMA
    with transaction(engines.writes) as db:
        found = schema_of(db)
        check_schema(found, "this site")
        if found == schema:
            return False
        from alembic import command, config

        options = config.Config(attributes={"connection": db})
        options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        # A second process waits here, and then finds nothing left to do.
        with engines.altering(db):
            command.upgrade(options, schema)
        return True
