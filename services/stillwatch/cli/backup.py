"""`stillwatch migrate`, `backup` and `restore`. They work on the database, not on a gateway."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.options import Json, check_writable
from stillwatch.cli.output import Output, counted
from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from stillwatch.registry.engines import Engines

PIPE = Path("-")


def migrate(
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Wait this long for the database.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Bring the database's schema up to date."""
    import asyncio

    from stillwatch.registry import database
    from stillwatch.tasks import retry

    output = Output(as_json)
    with _site(output) as engines:
        attempts = retry(
            lambda: asyncio.to_thread(database.migrate, engines), (UnavailableError,), wait
        )
        changed = asyncio.run(attempts)
    text = f"{engines.name} {'now has' if changed else 'already had'} schema {database.SCHEMA}."
    output.result(text, schema=database.SCHEMA, changed=changed)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard output.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE.")] = False,
    as_json: Json = False,
) -> None:
    """Copy the whole site into one file. The site may be running."""
    from stillwatch.registry.backups import back_up

    output = Output(as_json)
    if file == PIPE:
        with _site(output, existing=True) as engines, _scratch_file() as scratch:
            back_up(engines, scratch)
            with scratch.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
        return
    check_writable(file)
    if file.exists() and not replace:
        raise AlreadyExistsError(f"{file} exists; --replace overwrites it")
    with _site(output, existing=True) as engines:
        if file.exists() and (not file.is_file() or file.resolve() == Path(engines.name).resolve()):
            raise InvalidInputError(f"{file} is not a file that a backup may take the place of")
        people = back_up(engines, file)
    text = f"Backed up {engines.name}, with {counted(people, 'person', 'people')}, to {file}."
    output.result(text, file=str(file), people=people)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase the site that is there now.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make the site what a backup holds, on SQLite or on PostgreSQL."""
    from stillwatch.registry import backups

    output = Output(as_json)
    if file != PIPE and not file.is_file():
        raise NotFoundError(f"there is no file {file}")
    with _site(output) as engines, _scratch_file() if file == PIPE else nullcontext(file) as source:
        if file == PIPE:
            with source.open("wb") as received:
                shutil.copyfileobj(sys.stdin.buffer, received)
        people = backups.restore(engines, source, replace)
    text = f"Restored {counted(people, 'person', 'people')} into {engines.name}."
    output.result(text, file=str(file), people=people)


@contextmanager
def _site(output: Output, *, existing: bool = False) -> Iterator["Engines"]:
    from stillwatch.registry.database import Database
    from stillwatch.registry.engines import sqlite_file
    from stillwatch.settings import read_settings

    settings = read_settings()
    if existing and not settings.database_url and not sqlite_file(settings.home).exists():
        raise NotFoundError(
            f"there is no site in {settings.home}: set STILLWATCH_HOME or STILLWATCH_DATABASE_URL"
        )
    with closing(Database.of(settings)) as database:
        if os.environ.get("STILLWATCH_SERVER"):
            output.note(f"This works on {database.engines.name}, not through STILLWATCH_SERVER.")
        try:
            yield database.engines
        except OSError as error:
            raise InvalidInputError(f"{error.filename or 'the file'}: {error.strerror}") from None


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="stillwatch-") as folder:
        yield Path(folder, "backup")
