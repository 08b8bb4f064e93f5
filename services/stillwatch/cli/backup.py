"""`stillwatch migrate`, `backup`, `restore` and `compact`. They work on the database itself."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.options import Json, check_writable
from stillwatch.cli.output import Output, counted
from stillwatch.errors import InvalidInputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from stillwatch.registry.recovery.restoring import Restored
    from stillwatch.registry.storage.engines import Engines

STANDARD_STREAM = Path("-")
MAX_NAMED = 20


def migrate(
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Wait this long for the database.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Bring the database's schema up to date."""
    import asyncio

    from stillwatch.bus.tasks import retry
    from stillwatch.registry.storage import database

    output = Output(as_json)
    with _open_database(output) as engines:
        attempts = retry(
            lambda: asyncio.to_thread(database.migrate, engines), (UnavailableError,), wait
        )
        changed = asyncio.run(attempts)
    text = f"{engines.name} {'now has' if changed else 'already had'} schema {database.SCHEMA}."
    output.result(text, schema=database.SCHEMA, changed=changed)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard output.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE.")] = False,
    ledger: Annotated[
        bool,
        typer.Option(
            "--ledger",
            help="Only what `restore --later` needs: erasures, keys and the audit log. No faces.",
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Copy the whole site into one file. The site may be running."""
    from stillwatch.registry.recovery.backups import back_up

    output = Output(as_json)
    if file == STANDARD_STREAM:
        with _open_database(output, existing=True) as engines:
            back_up(engines, sys.stdout.buffer, ledger)
        return
    check_writable(file, replace)
    with _open_database(output, existing=True) as engines:
        if file.resolve() == Path(engines.name).resolve():
            raise InvalidInputError(f"{file} is not a file that a backup may take the place of")
        people = back_up(engines, file, ledger)
    what = "its ledger alone" if ledger else f"with {counted(people, 'person', 'people')}"
    output.result(f"Backed up {engines.name}, {what}, to {file}.", file=str(file), people=people)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase the site that is there now.")
    ] = False,
    later: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A newer backup or ledger, which says who was erased and which keys were revoked.",
        ),
    ] = None,
    keep_keys: Annotated[
        bool,
        typer.Option(
            "--keep-keys", help="Leave the backup's keys in force: none has been revoked since."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Make the site what a backup holds, less who has been erased or revoked since."""
    from stillwatch.registry.recovery import restoring

    output = Output(as_json)
    for each in [*([] if file == STANDARD_STREAM else [file]), *(later or ())]:
        if not each.is_file():
            raise NotFoundError(f"there is no file {each}")
    source = sys.stdin.buffer if file == STANDARD_STREAM else file
    with _open_database(output) as engines:
        restored = restoring.restore(engines, source, replace, later or (), keep_keys)
    text = f"Restored {counted(restored.people, 'person', 'people')} into {engines.name}."
    output.result(text, file=str(file), **asdict(restored))
    for note in _notes(restored):
        output.note(note)


def compact(as_json: Json = False) -> None:
    """Rewrite a SQLite site's file, so that no trace of what was erased is left in it."""
    from stillwatch.registry.storage.engines import Sqlite

    output = Output(as_json)
    with _open_database(output, existing=True) as engines:
        if not isinstance(engines, Sqlite):
            raise InvalidInputError(
                "this is for SQLite; on PostgreSQL, run ANALYZE, then VACUUM FULL"
            )
        if not engines.scrub(math.inf):
            raise UnavailableError("the file could not be rewritten; the site is as it was")
    output.result(f"Rewrote {engines.name}.", file=engines.name)


def _notes(restored: Restored) -> Iterator[str]:
    for what, names in (
        ("People left out, as erased since the backup", restored.people_left_out),
        ("Receivers left out, as removed since", restored.receivers_left_out),
        ("Keys that stay revoked", restored.keys_still_revoked),
    ):
        if names:
            more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
            yield f"{what}: {', '.join(names[:MAX_NAMED])}{more}."
    if faces := restored.calibration_faces_left_out:
        yield f"Left out {counted(faces, 'calibration face')}, as erased since."
    if restored.known_until:
        until = f"{datetime.fromtimestamp(restored.known_until):%Y-%m-%d %H:%M:%S}"
        yield f"Erasures and revocations are known up to {until}. Repeat any that came later."
    else:
        yield (
            "WARNING: nothing after this backup is known here, so anyone erased since is LISTED "
            "AGAIN. Erase them again, or restore with --replace --later NEWER_BACKUP_OR_LEDGER."
        )
    if revoked := restored.keys_revoked_now:
        yield (
            f"WARNING: revoked {counted(len(revoked), 'key')} that may have been revoked since "
            f"({', '.join(revoked)}). Make new ones with `stillwatch keys create`. To keep them, "
            "restore into an empty database with --later or --keep-keys."
        )


@contextmanager
def _open_database(output: Output, *, existing: bool = False) -> Iterator[Engines]:
    from stillwatch.registry.storage.database import Database
    from stillwatch.registry.storage.engines import sqlite_file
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
