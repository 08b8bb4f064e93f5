"""The history of the site's clock, begun from the times in its audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MAX_STEP = 300.0


def upgrade() -> None:
    table = op.create_table(
        "clock_runs",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("first_reading", sa.Double(), nullable=False),
        sa.Column("last_reading", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_clock_runs")),
    )
    # Without this, the first reading after the upgrade would be believed, whatever it was.
    newest = sa.text("SELECT time FROM audit ORDER BY number DESC LIMIT 10000")
    runs: list[dict[str, float]] = []
    for reading in reversed(op.get_bind().scalars(newest).all()):
        if not runs or abs(reading - runs[-1]["last_reading"]) > MAX_STEP:
            runs.append({"number": len(runs), "first_reading": reading if runs else 0})
        runs[-1]["last_reading"] = reading
    op.bulk_insert(table, runs)
