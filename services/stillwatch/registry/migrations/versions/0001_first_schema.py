"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry_id", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("action", sa.Integer(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("details", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_audit")),
        sa.UniqueConstraint("entry_id", name=op.f("uq_audit_entry_id")),
    )
    op.create_index(op.f("ix_audit_action_time"), "audit", ["action", "time"], unique=False)
    op.create_index(op.f("ix_audit_actor_time"), "audit", ["actor", "time"], unique=False)
    op.create_index(op.f("ix_audit_person_id_time"), "audit", ["person_id", "time"], unique=False)
    op.create_index(op.f("ix_audit_time"), "audit", ["time"], unique=False)
    op.create_table(
        "calibration_erasures",
        sa.Column("camera", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("erased", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("camera", name=op.f("pk_calibration_erasures")),
    )
    op.create_table(
        "calibration_faces",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("camera", sa.Text(), nullable=False),
        sa.Column("group", sa.Text(), nullable=False),
        sa.Column("added", sa.Double(), nullable=False),
        sa.Column("face", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_calibration_faces")),
        sa.UniqueConstraint("digest", name=op.f("uq_calibration_faces_digest")),
    )
    op.create_index(
        op.f("ix_calibration_faces_added"), "calibration_faces", ["added"], unique=False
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
        "erasures",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("enrolled", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_erasures")),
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
        "keys",
        sa.Column("key_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("role", sa.Integer(), nullable=False),
        sa.Column("watchlists", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("revoked", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key_id", name=op.f("pk_keys")),
        sa.UniqueConstraint("hash", name=op.f("uq_keys_hash")),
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
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_people")),
        sa.UniqueConstraint("person_id", name=op.f("uq_people_person_id")),
    )
    op.create_index(op.f("ix_people_expires"), "people", ["expires"], unique=False)
    op.create_table(
        "periods",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("days", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_periods")),
    )
    op.create_table(
        "receivers",
        sa.Column("receiver_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("acknowledged", sa.Boolean(), nullable=False),
        sa.Column("include_pictures", sa.Boolean(), nullable=False),
        sa.Column("watchlists", sa.Text(), nullable=False),
        sa.Column("event_types", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("busy_until", sa.Double(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_success", sa.Double(), nullable=False),
        sa.Column("last_failure", sa.Double(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("receiver_id", name=op.f("pk_receivers")),
    )
    op.create_table(
        "replicas",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("service", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("shard", sa.Text(), nullable=False),
        sa.Column("heard", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", "service", name=op.f("pk_replicas")),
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
        sa.Column("sighting_id", sa.Text(), nullable=False),
        sa.Column("decision", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("reviewed", sa.Double(), nullable=False),
        sa.Column("review_number", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_alerts_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_alerts")),
        sa.UniqueConstraint("alert_id", name=op.f("uq_alerts_alert_id")),
    )
    op.create_index(
        "ix_alerts_by_camera",
        "alerts",
        ["camera", "decision", "created", "number", "key"],
        unique=False,
    )
    op.create_index(
        "ix_alerts_by_decision",
        "alerts",
        ["decision", "created", "number", "key", "seen"],
        unique=False,
    )
    op.create_index(
        "ix_alerts_by_person",
        "alerts",
        ["key", "created", "number", "decision", "camera", "seen"],
        unique=False,
    )
    op.create_index(op.f("ix_alerts_created"), "alerts", ["created"], unique=False)
    op.create_index(
        op.f("ix_alerts_key_place_last_seen"), "alerts", ["key", "place", "last_seen"], unique=False
    )
    op.create_index(op.f("ix_alerts_review_number"), "alerts", ["review_number"], unique=False)
    op.create_index(op.f("ix_alerts_sighting_id"), "alerts", ["sighting_id"], unique=False)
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
        "disclosures",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("receiver_id", sa.Text(), autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_disclosures_key"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["receiver_id"],
            ["receivers.receiver_id"],
            name=op.f("fk_disclosures_receiver_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("key", "receiver_id", name=op.f("pk_disclosures")),
    )
    op.create_table(
        "faces",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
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
        sa.Column("outline", sa.LargeBinary(), nullable=False),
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
    op.create_table(
        "negatives",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("suppressed", sa.Integer(), nullable=False),
        sa.Column("last_suppressed", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["people.key"], name=op.f("fk_negatives_key"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["number"], ["alerts.number"], name=op.f("fk_negatives_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_negatives")),
    )
    op.create_index(op.f("ix_negatives_key"), "negatives", ["key"], unique=False)
    op.create_index(op.f("ix_negatives_revision"), "negatives", ["revision"], unique=False)
    op.create_table(
        "outbox",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("receiver_id", sa.Text(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("event_type", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("alert_id", sa.Text(), nullable=True),
        sa.Column("review", sa.LargeBinary(), nullable=False),
        sa.Column("erased_id", sa.Text(), nullable=False),
        sa.Column("rejections", sa.Integer(), nullable=False),
        sa.Column("aside_until", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["alert_id"], ["alerts.alert_id"], name=op.f("fk_outbox_alert_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["receiver_id"],
            ["receivers.receiver_id"],
            name=op.f("fk_outbox_receiver_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_outbox")),
    )
    op.create_index(op.f("ix_outbox_alert_id"), "outbox", ["alert_id"], unique=False)
    op.create_index(
        op.f("ix_outbox_receiver_id_aside_until_number"),
        "outbox",
        ["receiver_id", "aside_until", "number"],
        unique=False,
    )
