"""Outbox."""

from alembic import op

from stillwatch.registry.tables.outbox import disclosures, outbox, receivers

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in (receivers, outbox, disclosures):
        table.create(op.get_bind())
