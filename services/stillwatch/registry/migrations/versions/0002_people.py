"""Reasons, expiry dates, retention periods and the ledger of erasures."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table, name, kind, default in (
        ("people", "reason", sa.Text, ""),
        ("people", "expires", sa.Double, "0"),
        ("faces", "origin", sa.Text, ""),
        ("calibration_faces", "added", sa.Double, "0"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.create_index("ix_people_expires", "people", ["expires"])
    op.create_index("ix_calibration_faces_added", "calibration_faces", ["added"])
    op.create_table(
        "periods",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("days", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_periods"),
    )
    op.create_table(
        "erasures",
        sa.Column("key", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("enrolled", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_erasures"),
    )
    op.create_table(
        "calibration_erasures",
        sa.Column("camera", sa.Text, nullable=False),
        sa.Column("erased", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("camera", name="pk_calibration_erasures"),
    )
