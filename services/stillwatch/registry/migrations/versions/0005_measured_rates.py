"""Cameras measure their own false-alarm rate, and alerts know how low their odds may be quoted."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

BUILT_IN_FLOOR, CALIBRATED_FLOOR = 3 / 1348, 0.015
"""The lowest rates that release 0.1.0 had measured: with SFace, and on a site's own calibration."""


def upgrade() -> None:
    op.create_table(
        "camera_measurements",
        sa.Column("camera_id", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("updated", sa.Double(), nullable=False),
        sa.Column("correction", sa.LargeBinary(), nullable=False),
        sa.Column("histograms", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["camera_id"],
            ["cameras.camera_id"],
            name=op.f("fk_camera_measurements_camera_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["generation"],
            ["generations.number"],
            name=op.f("fk_camera_measurements_generation"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("camera_id", "generation", name=op.f("pk_camera_measurements")),
    )
    op.add_column(
        "alerts", sa.Column("lowest_measured_rate", sa.Double(), nullable=False, server_default="0")
    )
    # An alert does not say which generation raised it, so the active one stands for them all.
    active = "SELECT recognizer, options FROM generations JOIN site ON site.generation = number"
    for recognizer, options in op.get_bind().execute(sa.text(active)).all():
        built_in = recognizer == "deep" and not json.loads(options).get("model")
        floor = BUILT_IN_FLOOR if built_in else CALIBRATED_FLOOR
        op.execute(
            sa.text("UPDATE alerts SET lowest_measured_rate = :floor").bindparams(floor=floor)
        )
