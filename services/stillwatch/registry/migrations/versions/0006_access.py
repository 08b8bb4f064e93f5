"""Access."""

from alembic import op

from stillwatch.registry.tables.access import audit, keys

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    keys.create(op.get_bind())
    audit.create(op.get_bind())
