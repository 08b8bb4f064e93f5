"""Alerts, their reviews, and the faces that reviews leave in use."""

from sqlalchemy import BigInteger, Boolean, Double, Index, Integer, LargeBinary, Table, Text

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
    # The alert's stranger rate, and those of its close matches, are never shown as lower than this.
    field("lowest_measured_rate", Double, default=0),
    field("created", Double),
    # When a camera's deciding frame arrived; 0 for a recording.
    field("seen", Double, default=0),
    field("first_seen", Double, default=0),
    field("last_seen", Double),
    field("sighting_id", Text, default="", index=True),
    field("decision", Integer, default=0),
    field("note", Text, default=""),
    field("reviewer", Text, default=""),
    field("reviewed", Double, default=0),
    # Each review or undo takes a number from the alerts' counter, so that one cursor follows both.
    field("review_number", BigInteger, default=0, index=True),
    Index(None, "key", "place", "last_seen"),
    Index(None, "created"),
    # Covering indexes for the filters in alerts/alert_search.py.
    Index("ix_alerts_by_decision", "decision", "created", "number", "key", "seen"),
    Index("ix_alerts_by_camera", "camera", "decision", "created", "number", "key"),
    Index("ix_alerts_by_person", "key", "created", "number", "decision", "camera", "seen"),
)

# A separate table, so that listing alerts reads no pictures.
alert_pictures = Table(
    "alert_pictures",
    metadata,
    key("number", BigInteger, owned_by("alerts.number")),
    field("picture", LargeBinary),
    # A Face without its JPEG, which is `picture`.
    field("outline", LargeBinary, default=b""),
)

negatives = Table(
    "negatives",
    metadata,
    key("number", BigInteger, owned_by("alerts.number")),
    field("key", BigInteger, owned_by("people.key"), index=True),
    # The site's revision when it was added. Searches at that revision or later have to apply it.
    field("revision", BigInteger, index=True),
    field("suppressed", Integer, default=0),
    field("last_suppressed", Double, default=0),
)

# The confirmed alerts whose faces are in a person's learned model, or wait to be considered for it.
confirmed_faces = Table(
    "confirmed_faces",
    metadata,
    key("number", BigInteger, owned_by("alerts.number")),
    field("key", BigInteger, owned_by("people.key"), index=True),
    field("learned", Boolean, default=False),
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
