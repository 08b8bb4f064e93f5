"""Services."""

import sqlalchemy as sql
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "replicas",
        sql.Column("name", sql.Text, primary_key=True),
        sql.Column("service", sql.Text, primary_key=True),
        sql.Column("shard", sql.Text, nullable=False),
        sql.Column("heard", sql.Double, nullable=False),
    )
