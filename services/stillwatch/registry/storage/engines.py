"""All that differs between SQLite and PostgreSQL."""

import logging
import secrets
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection
from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.registry.storage.home import make_private
from stillwatch.registry.storage.locks import Lock
from stillwatch.validation.hosts import is_loopback

READERS = 4
LOCK_SECONDS = 30
PROMPT_REWRITE_BYTES = 2**25
"""A file of this size is rewritten in about a fifth of a second."""

ADVICE = "so nothing was changed. Even an erasure needs a little room: make some, and try again"

log = logging.getLogger(__name__)


class Engines(ABC):
    """The connections to one database."""

    name: str
    """Where it is, without credentials."""
    writes: sql.Engine
    reads: sql.Engine
    """Each statement is its own transaction."""
    writers = 1
    """How many transactions can write at the same time."""
    timeout_seconds: float | None = None

    @abstractmethod
    def lock(self, db: Connection, locks: Iterable[Lock] = Lock, lengthy: bool = False) -> None:
        """Begin a transaction that holds the locks, by default all, against every process."""

    @abstractmethod
    def begin_snapshot(self, db: Connection) -> None:
        """Begin a transaction that reads one consistent snapshot, and blocks no writer."""

    @contextmanager
    def altering(self, db: Connection) -> Iterator[None]:
        """Hold every lock for a transaction that changes the schema."""
        self.lock(db, lengthy=True)
        yield

    def after_bulk_load(self, db: Connection, table: sql.Table) -> None:  # noqa: B027
        """Update a table's sequence and statistics after rows were copied into it."""

    def scrub(self, rewrite_bytes: float = PROMPT_REWRITE_BYTES) -> bool:
        """Remove deleted data from SQLite's files, rewriting a file of up to `rewrite_bytes`.

        It returns False instead of raising, because the deletion itself is already committed.
        """
        return True

    def rewrite_requested(self) -> bool:
        """Whether an erasure has asked for a rewrite of the file since the last one."""
        return False

    def dispose(self) -> None:
        self.reads.dispose()
        self.writes.dispose()


class Sqlite(Engines):
    def __init__(self, path: Path, pragmas: tuple[str, ...] = (), mode: str = "rw") -> None:
        # SQLite's busy timeout does not apply while another process sets up the same new file.
        @retry(
            retry=retry_if_exception(_is_busy),
            stop=stop_after_delay(30),
            wait=wait_random(0, 0.05),
            reraise=True,
        )
        def configure(connection: Any, _record: Any) -> None:
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")

        self.name = str(path)
        uri = path.absolute().as_uri()
        url = sql.URL.create("sqlite", database=uri, query={"uri": "true", "mode": mode})
        engine = sql.create_engine(
            url, connect_args={"timeout": LOCK_SECONDS}, hide_parameters=True
        )
        sql.event.listen(engine, "connect", configure)
        self.reads = self.writes = engine

    def lock(self, db: Connection, locks: Iterable[Lock] = Lock, lengthy: bool = False) -> None:
        db.exec_driver_sql("BEGIN IMMEDIATE")

    def begin_snapshot(self, db: Connection) -> None:
        db.exec_driver_sql("BEGIN")
        # SQLite takes the snapshot at the first read.
        db.exec_driver_sql("PRAGMA schema_version").close()

    @contextmanager
    def altering(self, db: Connection) -> Iterator[None]:
        """SQLite alters a table by copying it and dropping the original. With foreign keys on,
        the drop would cascade to every row that refers to the table. So they are turned off, and
        checked before the commit: https://sqlite.org/lang_altertable.html#otheralter
        """
        driver: Any = db.connection.driver_connection
        (enforced,) = driver.execute("PRAGMA foreign_keys").fetchone()
        # The pragma does nothing inside a transaction.
        driver.execute("PRAGMA foreign_keys=OFF")
        try:
            self.lock(db)
            yield
            if orphan := db.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise NotReadyError(
                    f"the upgrade of {self.name} was undone: a row of `{orphan.table}` refers to "
                    f"a row of `{orphan.parent}` that does not exist"
                )
            db.exec_driver_sql("COMMIT")
        finally:
            driver.rollback()
            driver.execute(f"PRAGMA foreign_keys={enforced}")

    def scrub(self, rewrite_bytes: float = PROMPT_REWRITE_BYTES) -> bool:
        """`secure_delete` zeroes a row, but not the journal's older copies of its page, nor the
        copy that a row now and then leaves behind as it moves between pages. That takes VACUUM.
        """
        rewritten = self._attempt(lambda db: _rewrite(db, rewrite_bytes))
        return self._attempt(_empty_journal) and rewritten

    def rewrite_requested(self) -> bool:
        # A file that cannot be read now keeps its mark, and so is rewritten later.
        with suppress(sqlite3.Error), closing(self.writes.raw_connection()) as db:
            return bool(_size_and_mark(db.cursor())[1])
        return False

    def _attempt(self, step: Callable[[Any], None]) -> bool:
        try:
            with closing(self.writes.raw_connection()) as db:
                step(db.cursor())
        except sqlite3.Error as error:
            log.warning("deleted data may stay in %s for now: %s", self.name, error)
            return False
        return True


class Postgresql(Engines):
    writers = len(Lock)
    timeout_seconds = 10.0

    FIRST_LOCK = 8319390347384091489
    """The key of the first advisory lock. Row locks would not cover the creation of the tables."""

    NETWORK = (
        ("connect_timeout", "3"),
        # A server that has vanished, as in a failover, is given up in seconds, not in hours.
        ("tcp_user_timeout", "10000"),
        ("keepalives_idle", "5"),
        ("keepalives_interval", "2"),
        ("application_name", "stillwatch"),
        ("client_encoding", "utf8"),
    )

    def __init__(self, address: str) -> None:
        try:
            url = sql.make_url(address)
        except sql.exc.ArgumentError, ValueError:
            url = sql.URL.create("")
        # An unescaped @ in the password would put the rest of it in the host, and so in messages.
        if url.get_backend_name() not in ("postgres", "postgresql") or "@" in (url.host or ""):
            raise InvalidInputError(
                "STILLWATCH_DATABASE_URL is not like postgresql://user:password@host:5432/name, "
                "with any @ or / of the password percent-encoded"
            )
        self.name = f"PostgreSQL at {url.host or 'its socket'}:{url.port or 5432}/{url.database}"
        url = url.set(drivername="postgresql+psycopg", query={**dict(self.NETWORK), **url.query})
        pool = {"max_overflow": 0, "hide_parameters": True}
        self.reads = sql.create_engine(url, pool_size=READERS, isolation_level="AUTOCOMMIT", **pool)
        self.writes = sql.create_engine(
            url, pool_size=self.writers, isolation_level="READ COMMITTED", **pool
        )
        for engine in (self.reads, self.writes):
            sql.event.listen(engine, "connect", self._check_credentials)

    def _check_credentials(self, connection: Any, _record: Any) -> None:
        """Refuse a remote server that asks for no credentials, since it lets in anyone else too."""
        address, given = connection.info.hostaddr, connection.info.get_parameters()
        proven = connection.pgconn.used_password or {"sslcert", "require_auth"} & given.keys()
        if address and not is_loopback(address) and not proven:
            connection.close()
            raise NotReadyError(
                f"{self.name} asked for no password, so others can read it too: make its "
                "pg_hba.conf demand scram-sha-256, or connect with `sslcert` or `require_auth=gss`"
            )

    def lock(self, db: Connection, locks: Iterable[Lock] = Lock, lengthy: bool = False) -> None:
        calls = [f"pg_advisory_xact_lock({self.FIRST_LOCK + lock})" for lock in sorted(locks)]
        if not lengthy:
            # A replica that freezes while it holds a lock must not stop the others for good.
            calls.append("set_config('idle_in_transaction_session_timeout', '5s', true)")
        db.exec_driver_sql(f"SELECT {', '.join(calls)}")

    def begin_snapshot(self, db: Connection) -> None:
        db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        db.exec_driver_sql("SELECT 1")

    def after_bulk_load(self, db: Connection, table: sql.Table) -> None:
        if (counted := table.autoincrement_column) is not None:
            sequence = sql.func.pg_get_serial_sequence(table.name, counted.name)
            db.execute(sql.select(sql.func.setval(sequence, sql.func.max(counted))))
        db.exec_driver_sql(f'ANALYZE "{table.name}"')


def request_rewrite(db: Connection) -> None:
    """Ask for a rewrite. The mark commits in the SQLite file's header, so it survives a crash."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"PRAGMA user_version={1 + secrets.randbelow(2**31 - 1)}")


def is_conflict(error: BaseException) -> bool:
    """Whether a transaction deadlocked, or referred to a row that another had just deleted."""
    return getattr(error.__cause__, "sqlstate", "") in ("40P01", "23503")


def disk_full_message(error: BaseException | None) -> str:
    """What to tell the user if the driver failed for lack of disk space, or else nothing."""
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_FULL" or getattr(error, "sqlstate", "") == "53100":
        return f"the database's disk is full, {ADVICE}"
    if name in ("SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN"):
        return f"the database's disk is full, past a quota or failing, {ADVICE}"
    return ""


def _size_and_mark(db: Any) -> Any:
    pragmas = "pragma_page_count, pragma_page_size, pragma_user_version"
    return db.execute(f"SELECT page_count * page_size, user_version FROM {pragmas}").fetchall()[0]


def _rewrite(db: Any, max_bytes: float) -> None:
    size, mark = _size_and_mark(db)
    if size <= max_bytes:
        db.execute("VACUUM")
        _clear_mark(db, mark)


def _clear_mark(db: Any, mark: int) -> None:
    db.execute("BEGIN IMMEDIATE")
    # A different mark comes from a later erasure, which needs a rewrite of its own.
    if mark and _size_and_mark(db)[1] == mark:
        db.execute("PRAGMA user_version=0")
    db.execute("COMMIT")


# A checkpoint fails at once if another is running, so it is retried.
@retry(stop=stop_after_delay(0.9), wait=wait_random(0, 0.05), reraise=True)
def _empty_journal(db: Any) -> None:
    # The timeout is short, because writers are blocked while this waits for a reader.
    db.execute("PRAGMA busy_timeout=1000")
    try:
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
            raise sqlite3.OperationalError("something, such as a backup, is still reading it")
    finally:
        db.execute(f"PRAGMA busy_timeout={LOCK_SECONDS * 1000}")


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def sqlite_file(home: Path) -> Path:
    return home / "stillwatch.db"


def open_engines(home: Path, url: str | None) -> Engines:
    """The site's database: the one at `url`, or else a file in `home`, made if need be."""
    if url:
        return Postgresql(url)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its journal the same permissions.
        sqlite_file(home).touch(mode=0o600)
        make_private(sqlite_file(home))
    except OSError as error:
        raise NotReadyError(f"STILLWATCH_HOME, {home}, is unusable: {error.strerror}") from None
    pragmas = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
    return Sqlite(sqlite_file(home), pragmas)
