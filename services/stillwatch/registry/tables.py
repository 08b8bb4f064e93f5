"""The schema. A change here needs a migration. Times are in seconds since 1970."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _key(name: str, kind: Any, *details: Any) -> Column[Any]:
    return Column(name, kind, *details, primary_key=True, autoincrement=False)


def _field(name: str, kind: Any, *details: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *details, nullable=False, **options)


def _owned_by(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


# One row. Every write locks it first, so its counters run in commit order.
site = Table(
    "site",
    metadata,
    _key("id", Integer),
    _field("epoch", Text),
    _field("revision", BigInteger),
    _field("alert_number", BigInteger),
    _field("generation", Integer),
    _field("shards", Integer),
)

people = Table(
    "people",
    metadata,
    _key("key", BigInteger),
    _field("person_id", Text, unique=True),
    _field("name", Text),
    _field("search_text", Text),
    _field("created", Double),
    _field("updated", Double),
)

# Each person's last change. A key that is here and not in `people` has been removed.
changes = Table(
    "changes", metadata, _key("key", BigInteger), _field("revision", BigInteger, unique=True)
)

faces = Table(
    "faces",
    metadata,
    _key("key", BigInteger, _owned_by("people.key")),
    _key("position", Integer),
    _field("face", LargeBinary),
)

watchlists = Table("watchlists", metadata, _key("watchlist_id", Text))

memberships = Table(
    "memberships",
    metadata,
    _key("key", BigInteger, _owned_by("people.key")),
    _key("watchlist_id", Text, ForeignKey("watchlists.watchlist_id")),
    Index(None, "watchlist_id", "key"),
)

generations = Table(
    "generations",
    metadata,
    _key("number", Integer),
    _field("recognizer", Text),
    _field("options", Text),
    _field("calibration_faces", Integer, default=0),
    _field("calibrated", Boolean, default=False),
    # The stored calibration faces have changed since it was begun.
    _field("outdated", Boolean, default=False),
    _field("holder", Text, default=""),
    _field("leased_until", Double, default=0),
    _field("step", Text, default=""),
    _field("share_done", Double, default=0),
    _field("fitted_revision", BigInteger, default=0),
    _field("failure_code", Text, default=""),
    _field("failure", Text, default=""),
)

calibration_arrays = Table(
    "calibration_arrays",
    metadata,
    _key("generation", Integer, _owned_by("generations.number")),
    _key("name", Text),
    _field("array", LargeBinary),
)

models = Table(
    "models",
    metadata,
    _key("key", BigInteger, _owned_by("people.key")),
    _key("generation", Integer, _owned_by("generations.number")),
    _field("model", LargeBinary),
)

calibration_faces = Table(
    "calibration_faces",
    metadata,
    Column("number", Integer, primary_key=True),
    _field("digest", Text, unique=True),
    _field("camera", Text, index=True),
    _field("group", Text),
    _field("face", LargeBinary),
)

alerts = Table(
    "alerts",
    metadata,
    _key("number", BigInteger),
    _field("alert_id", Text, unique=True),
    _field("key", BigInteger, _owned_by("people.key")),
    _field("place", Text),
    _field("camera", Text),
    _field("source", Text),
    _field("frame", Integer),
    _field("seconds", Double),
    *(_field(side, Integer) for side in ("x", "y", "width", "height")),
    _field("score", Double),
    _field("stranger_rate", Double),
    _field("created", Double, index=True),
    # When a camera's deciding frame arrived; 0 for a recording.
    _field("seen", Double, default=0),
    _field("first_seen", Double, default=0),
    _field("last_seen", Double),
    Index(None, "key", "place", "last_seen"),
    Index(None, "camera", "number"),
)

# Apart from `alerts`, so that listing them reads no pictures.
alert_pictures = Table(
    "alert_pictures",
    metadata,
    _key("number", BigInteger, _owned_by("alerts.number")),
    _field("picture", LargeBinary),
)

close_matches = Table(
    "close_matches",
    metadata,
    _key("number", BigInteger, _owned_by("alerts.number")),
    _key("key", BigInteger, _owned_by("people.key")),
    _field("score", Double),
    _field("stranger_rate", Double),
    Index(None, "key"),
)

cameras = Table(
    "cameras",
    metadata,
    _key("camera_id", Text),
    _field("false_alarm_rate", Double),
    # With its password, which an extractor has to present to the camera.
    _field("address", Text, default=""),
    _field("rotation", Integer, default=0),
    _field("smallest_face", Integer, default=0),
    # The region; all 0 for the whole picture.
    *(_field(side, Double, default=0) for side in ("x", "y", "width", "height")),
)

camera_watchlists = Table(
    "camera_watchlists",
    metadata,
    _key("camera_id", Text, _owned_by("cameras.camera_id")),
    _key("watchlist_id", Text, ForeignKey("watchlists.watchlist_id")),
)

# One for each camera with an address. It lasts for as long as its extractor is in `extractors`.
camera_leases = Table(
    "camera_leases",
    metadata,
    _key("camera_id", Text, _owned_by("cameras.camera_id")),
    _field("extractor", Text, default=""),
    _field("since", Double, default=0),
    _field("cost", Double, default=0),
    _field("last_frame", Double, default=0),
    _field("status", LargeBinary, default=b""),
)

extractors = Table("extractors", metadata, _key("extractor", Text), _field("heard", Double))

# How many live tracks matched nobody, by the hour.
passers_by = Table("passers_by", metadata, _key("hour", Integer), _field("tracks", Integer))

shard_replicas = Table(
    "shard_replicas",
    metadata,
    _key("replica", Text),
    _field("shard", Integer),
    _field("shards", Integer),
    _field("started", Double, default=0),
    _field("heard", Double),
)
