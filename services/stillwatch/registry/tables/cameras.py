"""Cameras, the extractor that runs each, and what they have measured."""

from sqlalchemy import Double, ForeignKey, Integer, LargeBinary, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

cameras = Table(
    "cameras",
    metadata,
    key("camera_id", Text),
    field("false_alarm_rate", Double),
    # It includes the password, which an extractor has to present to the camera.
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

# Which extractor runs each camera that has an address, for as long as that extractor's lease lasts.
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
