"""Reviews, sightings and negatives."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INDEXES = {
    "alerts": {
        "sighting_id": ["sighting_id"],
        "review_number": ["review_number"],
        "by_decision": ["decision", "created", "number", "key", "seen"],
        "by_camera": ["camera", "decision", "created", "number", "key"],
        "by_person": ["key", "created", "number", "decision", "camera", "seen"],
    },
    "negatives": {"key": ["key"], "revision": ["revision"]},
}


def upgrade() -> None:
    for table, name, kind, default in (
        ("alerts", "sighting_id", sa.Text(), ""),
        ("alerts", "decision", sa.Integer(), "0"),
        ("alerts", "note", sa.Text(), ""),
        ("alerts", "reviewer", sa.Text(), ""),
        ("alerts", "reviewed", sa.Double(), "0"),
        ("alerts", "review_number", sa.BigInteger(), "0"),
        ("alert_pictures", "outline", sa.LargeBinary(), ""),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.create_table(
        "negatives",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("suppressed", sa.Integer(), nullable=False),
        sa.Column("last_suppressed", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["number"], ["alerts.number"], name=op.f("fk_negatives_number"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_negatives_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_negatives")),
    )
    op.drop_index(op.f("ix_alerts_camera_number"), "alerts")
    for table, indexes in INDEXES.items():
        for name, columns in indexes.items():
            op.create_index(op.f(f"ix_{table}_{name}"), table, columns)
