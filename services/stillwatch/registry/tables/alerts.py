"""Alerts."""

from sqlalchemy import BigInteger, Double, Index, Integer, LargeBinary, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

alerts = Table(
    "alerts",
    metadata,
    key("number", BigInteger),
    field("alert_id", Text, unique=True),
    field("key", BigInteger, owned_by("people.key")),
    field("place", Text),
    field("camera", Text),
    field("source", Text),
    field("frame", Integer),
    field("seconds", Double),
    *(field(side, Integer) for side in ("x", "y", "width", "height")),
    field("score", Double),
    field("stranger_rate", Double),
    field("created", Double, index=True),
    # When a camera's deciding frame arrived; 0 for a recording.
    field("seen", Double, default=0),
    field("first_seen", Double, default=0),
    field("last_seen", Double),
    Index(None, "key", "place", "last_seen"),
    Index(None, "camera", "number"),
)

# Apart from `alerts`, so that listing them reads no pictures.
alert_pictures = Table(
    "alert_pictures",
    metadata,
    key("number", BigInteger, owned_by("alerts.number")),
    field("picture", LargeBinary),
)

close_matches = Table(
    "close_matches",
    metadata,
    key("number", BigInteger, owned_by("alerts.number")),
    key("key", BigInteger, owned_by("people.key")),
    field("score", Double),
    field("stranger_rate", Double),
    Index(None, "key"),
)
