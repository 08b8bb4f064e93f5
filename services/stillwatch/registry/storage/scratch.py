"""SQLite databases that have no name in any folder, so that they end with the process."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sql

from stillwatch.errors import NotReadyError
from stillwatch.registry.storage.engines import Sqlite


class Scratch(Sqlite):
    """It has only the one connection, since the file cannot be opened again."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self.name = name
        self.reads = self.writes = sql.create_engine(
            "sqlite://", creator=lambda: connection, poolclass=sql.StaticPool, hide_parameters=True
        )


@contextmanager
def scratch_file(folder: Path | None, name: str) -> Iterator[tuple[Sqlite, IO[bytes]]]:
    """An empty database, and the file that holds it. `name` is what messages call it."""
    with ExitStack() as stack:
        # SQLite can only open a file by name. The name is removed before any data is written.
        with tempfile.NamedTemporaryFile(prefix=".stillwatch-", dir=folder) as named:
            file = stack.enter_context(Path(named.name).open("r+b"))
            connection = stack.enter_context(closing(sqlite3.connect(named.name)))
            connection.execute("PRAGMA journal_mode=MEMORY")
        yield Scratch(connection, name), file


@contextmanager
def scratch_copy(original: Sqlite) -> Iterator[Sqlite]:
    # With an empty name, SQLite makes a temporary file and unlinks it at once.
    with closing(sqlite3.connect("")) as copy:
        try:
            with closing(original.reads.raw_connection()) as source:
                source.backup(copy)
        except sqlite3.Error as error:
            raise NotReadyError(
                f"{original.name} could not be copied to be upgraded ({error}): "
                "set TMPDIR to a folder with room for it"
            ) from None
        yield Scratch(copy, original.name)
