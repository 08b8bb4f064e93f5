"""All that differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection
from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from stillwatch.errors import InvalidInputError, NotReadyError

READERS = 4


class Engines(ABC):
    """The connections to one database."""

    name: str
    """Where it is, without credentials."""
    writes: sql.Engine
    reads: sql.Engine
    """Each statement is its own transaction."""
    patience_seconds: float | None = None
    """How long a call waits before it takes the database for frozen."""

    @abstractmethod
    def lock(self, db: Connection, *, lengthy: bool = False) -> None:
        """Begin a transaction that has every other writer, in any process, wait for its end."""

    @abstractmethod
    def freeze_view(self, db: Connection) -> None:
        """Begin a transaction that sees one moment throughout, and has nobody wait."""

    def settle(self, db: Connection, table: sql.Table) -> None:  # noqa: B027
        """After a table has been filled from elsewhere."""

    def dispose(self) -> None:
        self.reads.dispose()
        self.writes.dispose()


class Sqlite(Engines):
    def __init__(self, path: Path, pragmas: tuple[str, ...] = (), mode: str = "rw") -> None:
        # SQLite does not wait for another process that is making the same new file ready.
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
        engine = sql.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
        sql.event.listen(engine, "connect", configure)
        self.reads = self.writes = engine

    def lock(self, db: Connection, *, lengthy: bool = False) -> None:
        db.exec_driver_sql("BEGIN IMMEDIATE")

    def freeze_view(self, db: Connection) -> None:
        db.exec_driver_sql("BEGIN")


class Postgresql(Engines):
    patience_seconds = 10.0

    LOCK = "SELECT pg_advisory_xact_lock(8319390347384091489)"
    """Any number would do. A lock on a row would not cover the making of the first."""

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
        except (sql.exc.ArgumentError, ValueError):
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
        self.writes = sql.create_engine(url, pool_size=1, isolation_level="READ COMMITTED", **pool)

    def lock(self, db: Connection, *, lengthy: bool = False) -> None:
        # A replica that freezes while it holds the lock must not stop the others for good.
        limit = ", set_config('idle_in_transaction_session_timeout', '5s', true)"
        db.exec_driver_sql(self.LOCK if lengthy else self.LOCK + limit)

    def freeze_view(self, db: Connection) -> None:
        db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def settle(self, db: Connection, table: sql.Table) -> None:
        if (counted := table.autoincrement_column) is not None:
            sequence = sql.func.pg_get_serial_sequence(table.name, counted.name)
            db.execute(sql.select(sql.func.setval(sequence, sql.func.max(counted))))
        db.exec_driver_sql(f'ANALYZE "{table.name}"')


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
    except OSError as error:
        raise NotReadyError(f"STILLWATCH_HOME, {home}, is unusable: {error.strerror}") from None
    pragmas = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
    return Sqlite(sqlite_file(home), pragmas)
