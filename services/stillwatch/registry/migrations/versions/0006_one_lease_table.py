"""One table holds every lease and heartbeat. The old ones lasted seconds, so none is copied."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "leases",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("kind", "name", "holder")),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.Column("details", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name", name=op.f("pk_leases")),
    )
    for table in ("extractors", "replicas", "shard_replicas"):
        op.drop_table(table)
    op.drop_column("generations", "holder")
    op.drop_column("generations", "leased_until")
    op.drop_column("receivers", "holder")
