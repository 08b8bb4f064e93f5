"""Cameras, the extractors that share them, and the other servers."""

from sqlalchemy import Double, ForeignKey, Integer, LargeBinary, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

cameras = Table(
    "cameras",
    metadata,
    key("camera_id", Text),
    field("false_alarm_rate", Double),
    # With its password, which an extractor has to present to the camera.
    field("address", Text, default=""),
    field("rotation", Integer, default=0),
    field("smallest_face", Integer, default=0),
    # The region; all 0 for the whole picture.
    *(field(side, Double, default=0) for side in ("x", "y", "width", "height")),
)

camera_watchlists = Table(
    "camera_watchlists",
    metadata,
    key("camera_id", Text, owned_by("cameras.camera_id")),
    key("watchlist_id", Text, ForeignKey("watchlists.watchlist_id")),
)

# One for each camera with an address. It lasts for as long as its extractor is in `extractors`.
camera_leases = Table(
    "camera_leases",
    metadata,
    key("camera_id", Text, owned_by("cameras.camera_id")),
    field("extractor", Text, default=""),
    field("since", Double, default=0),
    field("cost", Double, default=0),
    field("last_frame", Double, default=0),
    field("status", LargeBinary, default=b""),
)

extractors = Table("extractors", metadata, key("extractor", Text), field("heard", Double))

# Each service of each running process.
replicas = Table(
    "replicas",
    metadata,
    key("name", Text),
    key("service", Text),
    field("shard", Text),
    field("heard", Double),
)

# How many live tracks matched nobody, by the hour.
passers_by = Table("passers_by", metadata, key("hour", Integer), field("tracks", Integer))

# Histograms of the scores of a camera's passers-by, and the correction that follows from them.
camera_measurements = Table(
    "camera_measurements",
    metadata,
    key("camera_id", Text, owned_by("cameras.camera_id")),
    key("generation", Integer, owned_by("generations.number")),
    field("updated", Double),
    field("correction", LargeBinary),
    field("histograms", LargeBinary),
)
