"""Calibration faces can be marked for a rebuild to erase, and a tail knows its number of people."""

import numpy as np
import sqlalchemy as sa
from alembic import op

from stillwatch.v1.internal_pb2 import Array

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    table = "calibration_faces"
    op.add_column(table, sa.Column("marked", sa.Double(), nullable=False, server_default="0"))
    op.add_column(
        table, sa.Column("unused", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    _count_people()


def _count_people() -> None:
    """`esvm`, `gabor` and `eigenfaces` stored the number of each calibration face's person."""
    db = op.get_bind()
    arrays = sa.table(
        "calibration_arrays",
        sa.column("generation", sa.Integer()),
        sa.column("name", sa.Text()),
        sa.column("array", sa.LargeBinary()),
    )
    for row in db.execute(sa.select(arrays).where(arrays.c.name == "fit/people")).all():
        stored = Array.FromString(row.array)
        people = np.array(np.frombuffer(stored.data, stored.dtype).max() + 1, "<i8")
        count = Array(dtype=people.dtype.str, data=people.tobytes()).SerializeToString()
        db.execute(
            sa.insert(arrays).values(generation=row.generation, name="tail_people", array=count)
        )
