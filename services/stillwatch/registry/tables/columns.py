"""What every table is made of. Times are in seconds since 1970."""

from typing import Any

from sqlalchemy import Column, ForeignKey, MetaData

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def key(name: str, kind: Any, *details: Any) -> Column[Any]:
    return Column(name, kind, *details, primary_key=True, autoincrement=False)


def field(name: str, kind: Any, *details: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *details, nullable=False, **options)


def owned_by(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")
