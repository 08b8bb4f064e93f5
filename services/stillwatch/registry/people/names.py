"""The names of watchlists. Spellings that differ only in case or width name one list."""

from collections.abc import Collection, Iterable

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.errors import OutdatedError
from stillwatch.registry.tables.access import keys
from stillwatch.registry.tables.outbox import receivers
from stillwatch.registry.tables.people import watchlists
from stillwatch.validation.identifiers import clean_id, folded


def spellings(db: Connection, names: Iterable[str]) -> dict[str, str]:
    """Map each name to the spelling that its list is stored under. Unknown names are left out."""
    wanted, column = set(names), watchlists.c.watchlist_id
    if not wanted:
        return {}
    if len(db.scalars(sql.select(column).where(column.in_(wanted))).all()) == len(wanted):
        return {name: name for name in wanted}
    stored = {folded(name): name for name in db.scalars(sql.select(column))}
    return {name: stored[folded(name)] for name in wanted if folded(name) in stored}


def check_not_renamed(db: Connection, names: Collection[str], since_revision: int) -> None:
    """Fail a long call whose list was renamed, since it would find nobody under the old name."""
    if not names:
        return
    renamed = sql.exists().where(watchlists.c.renamed_revision > since_revision)
    if db.scalar(sql.select(renamed)) and spellings(db, names) != {name: name for name in names}:
        raise OutdatedError("a watchlist was renamed during the call")


def ensure_watchlists(db: Connection, names: Iterable[str]) -> dict[str, str]:
    """Like `spellings`, but it first makes the lists that do not exist."""
    wanted = dict.fromkeys(names)
    found = spellings(db, wanted)
    for name in wanted:
        if name not in found:
            db.execute(sql.insert(watchlists).values(watchlist_id=clean_id(name, "watchlist")))
            # A key or a receiver may still name a deleted list, in another spelling.
            rename_in_keys_and_receivers(db, name, name)
            found = spellings(db, wanted)
    return found


def rename_in_keys_and_receivers(db: Connection, old: str, new: str) -> None:
    """Keys and receivers store their lists as lines of text, so no foreign key updates them."""
    for table in (keys, receivers):
        for (text,) in db.execute(sql.select(table.c.watchlists).distinct()).all():
            names = {new if folded(each) == folded(old) else each for each in text.splitlines()}
            if (renamed := "\n".join(sorted(names))) != text:
                holding = table.c.watchlists == text
                db.execute(sql.update(table).where(holding).values(watchlists=renamed))
