"""People who have left or have no photo, learning from alerts, and one list for each name."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("people", sa.Column("unlisted", sa.Double(), nullable=False, server_default="0"))
    op.add_column(
        "people", sa.Column("photo_problem", sa.Text(), nullable=False, server_default="")
    )
    op.create_index("ix_people_unlisted", "people", ["unlisted"])
    op.create_index("ix_people_photo_problem", "people", ["photo_problem"])
    op.add_column(
        "watchlists",
        sa.Column("renamed_revision", sa.BigInteger(), nullable=False, server_default="0"),
    )
    op.create_table(
        "confirmed_faces",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("learned", sa.Boolean(), nullable=False),
        _owned_by("confirmed_faces", "number", "alerts.number"),
        _owned_by("confirmed_faces", "key", "people.key"),
        sa.PrimaryKeyConstraint("number", name="pk_confirmed_faces"),
    )
    op.create_index("ix_confirmed_faces_key", "confirmed_faces", ["key"])
    op.create_table(
        "learned_models",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("generation", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("model", sa.LargeBinary(), nullable=False),
        _owned_by("learned_models", "key", "people.key"),
        _owned_by("learned_models", "generation", "generations.number"),
        sa.PrimaryKeyConstraint("key", "generation", name="pk_learned_models"),
    )
    _merge_twin_lists(op.get_bind())


def _owned_by(table: str, column: str, owner: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [owner], name=name, ondelete="CASCADE")


def _folded(name: str) -> str:
    """A copy of `identifiers.folded`, since a migration must not change when that does."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def _merge_twin_lists(db: sa.Connection) -> None:
    """Of lists that differ only in case or width, the one with the most people gives the name."""
    largest_first = sa.text(
        "SELECT watchlist_id FROM watchlists w ORDER BY "
        "(SELECT count(*) FROM memberships m WHERE m.watchlist_id = w.watchlist_id) DESC, "
        "watchlist_id DESC"
    )
    kept: dict[str, str] = {}
    for name in db.scalars(largest_first).all():
        names = {"twin": name, "kept": kept.setdefault(_folded(name), name)}
        if names["kept"] == name:
            continue
        for table, owner in (("memberships", '"key"'), ("camera_watchlists", "camera_id")):
            on_kept = f"SELECT {owner} FROM {table} WHERE watchlist_id = :kept"
            on_twin = "WHERE watchlist_id = :twin"
            db.execute(sa.text(f"DELETE FROM {table} {on_twin} AND {owner} IN ({on_kept})"), names)
            db.execute(sa.text(f"UPDATE {table} SET watchlist_id = :kept {on_twin}"), names)
        db.execute(sa.text("DELETE FROM watchlists WHERE watchlist_id = :twin"), names)
    for table in ("keys", "receivers"):
        for old in db.scalars(sa.text(f'SELECT DISTINCT watchlists FROM "{table}"')).all():
            new = "\n".join(sorted({kept.get(_folded(each), each) for each in old.splitlines()}))
            update = sa.text(f'UPDATE "{table}" SET watchlists = :new WHERE watchlists = :old')
            db.execute(update, {"old": old, "new": new})
