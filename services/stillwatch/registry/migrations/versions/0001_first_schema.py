"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "calibration_faces",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("camera", sa.Text(), nullable=False),
        sa.Column("group", sa.Text(), nullable=False),
        sa.Column("face", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_calibration_faces")),
        sa.UniqueConstraint("digest", name=op.f("uq_calibration_faces_digest")),
    )
    op.create_index(
        op.f("ix_calibration_faces_camera"), "calibration_faces", ["camera"], unique=False
    )
    op.create_table(
        "cameras",
        sa.Column("camera_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("false_alarm_rate", sa.Double(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("rotation", sa.Integer(), nullable=False),
        sa.Column("smallest_face", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("width", sa.Double(), nullable=False),
        sa.Column("height", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("camera_id", name=op.f("pk_cameras")),
    )
    op.create_table(
        "changes",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_changes")),
        sa.UniqueConstraint("revision", name=op.f("uq_changes_revision")),
    )
    op.create_table(
        "extractors",
        sa.Column("extractor", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("heard", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("extractor", name=op.f("pk_extractors")),
    )
    op.create_table(
        "generations",
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("recognizer", sa.Text(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("calibration_faces", sa.Integer(), nullable=False),
        sa.Column("calibrated", sa.Boolean(), nullable=False),
        sa.Column("outdated", sa.Boolean(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("leased_until", sa.Double(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("share_done", sa.Double(), nullable=False),
        sa.Column("fitted_revision", sa.BigInteger(), nullable=False),
        sa.Column("failure_code", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_generations")),
    )
    op.create_table(
        "passers_by",
        sa.Column("hour", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("tracks", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("hour", name=op.f("pk_passers_by")),
    )
    op.create_table(
        "people",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("updated", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_people")),
        sa.UniqueConstraint("person_id", name=op.f("uq_people_person_id")),
    )
    op.create_table(
        "shard_replicas",
        sa.Column("replica", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("shard", sa.Integer(), nullable=False),
        sa.Column("shards", sa.Integer(), nullable=False),
        sa.Column("started", sa.Double(), nullable=False),
        sa.Column("heard", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("replica", name=op.f("pk_shard_replicas")),
    )
    op.create_table(
        "site",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("epoch", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("alert_number", sa.BigInteger(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("shards", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_site")),
    )
    op.create_table(
        "watchlists",
        sa.Column("watchlist_id", sa.Text(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("watchlist_id", name=op.f("pk_watchlists")),
    )
    op.create_table(
        "alerts",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("alert_id", sa.Text(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("camera", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("frame", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("stranger_rate", sa.Double(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.Column("first_seen", sa.Double(), nullable=False),
        sa.Column("last_seen", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_alerts_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_alerts")),
        sa.UniqueConstraint("alert_id", name=op.f("uq_alerts_alert_id")),
    )
    op.create_index(op.f("ix_alerts_camera_number"), "alerts", ["camera", "number"], unique=False)
    op.create_index(op.f("ix_alerts_created"), "alerts", ["created"], unique=False)
    op.create_index(
        op.f("ix_alerts_key_place_last_seen"), "alerts", ["key", "place", "last_seen"], unique=False
    )
    op.create_table(
        "calibration_arrays",
        sa.Column("generation", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("array", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["generation"],
            ["generations.number"],
            name=op.f("fk_calibration_arrays_generation"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("generation", "name", name=op.f("pk_calibration_arrays")),
    )
    op.create_table(
        "camera_leases",
        sa.Column("camera_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("extractor", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("last_frame", sa.Double(), nullable=False),
        sa.Column("status", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["camera_id"],
            ["cameras.camera_id"],
            name=op.f("fk_camera_leases_camera_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("camera_id", name=op.f("pk_camera_leases")),
    )
    op.create_table(
        "camera_watchlists",
        sa.Column("camera_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("watchlist_id", sa.Text(), autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["camera_id"],
            ["cameras.camera_id"],
            name=op.f("fk_camera_watchlists_camera_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["watchlist_id"],
            ["watchlists.watchlist_id"],
            name=op.f("fk_camera_watchlists_watchlist_id"),
        ),
        sa.PrimaryKeyConstraint("camera_id", "watchlist_id", name=op.f("pk_camera_watchlists")),
    )
    op.create_table(
        "faces",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("face", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_faces_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", "position", name=op.f("pk_faces")),
    )
    op.create_table(
        "memberships",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("watchlist_id", sa.Text(), autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_memberships_key"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["watchlist_id"], ["watchlists.watchlist_id"], name=op.f("fk_memberships_watchlist_id")
        ),
        sa.PrimaryKeyConstraint("key", "watchlist_id", name=op.f("pk_memberships")),
    )
    op.create_index(
        op.f("ix_memberships_watchlist_id_key"),
        "memberships",
        ["watchlist_id", "key"],
        unique=False,
    )
    op.create_table(
        "models",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("generation", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("model", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["generation"],
            ["generations.number"],
            name=op.f("fk_models_generation"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_models_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", "generation", name=op.f("pk_models")),
    )
    op.create_table(
        "alert_pictures",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("picture", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["number"], ["alerts.number"], name=op.f("fk_alert_pictures_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_alert_pictures")),
    )
    op.create_table(
        "close_matches",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("stranger_rate", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_close_matches_key"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["number"], ["alerts.number"], name=op.f("fk_close_matches_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", "key", name=op.f("pk_close_matches")),
    )
    op.create_index(op.f("ix_close_matches_key"), "close_matches", ["key"], unique=False)
