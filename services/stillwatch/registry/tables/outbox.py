"""Receivers, and what they have yet to be sent."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

receivers = Table(
    "receivers",
    metadata,
    key("receiver_id", Text),
    # Neither can be hashed: the address holds the receiver's password, and the secret signs events.
    field("address", Text),
    field("secret", Text),
    field("topic", Text),
    field("acknowledged", Boolean),
    field("include_pictures", Boolean),
    # One name on each line, or empty for all. A deleted list stays named, and matches nobody.
    field("watchlists", Text),
    field("event_types", Text),
    field("created", Double),
    # The end of the backoff after a failed attempt.
    field("busy_until", Double, default=0),
    field("failures", Integer, default=0),
    field("last_success", Double, default=0),
    field("last_failure", Double, default=0),
    field("last_error", Text, default=""),
)

# A row holds only its alert's id, so that an erased close match leaves no name behind here.
outbox = Table(
    "outbox",
    metadata,
    # Events are inserted under the site-wide lock, so this is commit order.
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    field("receiver_id", Text, owned_by("receivers.receiver_id")),
    field("event_id", Text),
    field("event_type", Text),
    field("created", Double),
    Column("alert_id", Text, owned_by("alerts.alert_id"), index=True),
    # A copy of the review, because it can be changed again before the event is sent.
    field("review", LargeBinary, default=b""),
    field("erased_id", Text, default=""),
    field("rejections", Integer, default=0),
    # An event that the receiver keeps rejecting is deferred until this time. Any other has 0.
    field("aside_until", Double, default=0),
    Index(None, "receiver_id", "aside_until", "number"),
)

# The people whom a receiver of certain lists has been told about. It is told of their erasure too,
# even if they have left those lists since.
disclosures = Table(
    "disclosures",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("receiver_id", Text, owned_by("receivers.receiver_id")),
)
