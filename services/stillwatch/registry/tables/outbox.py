"""Receivers, and what they have yet to be sent."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

receivers = Table(
    "receivers",
    metadata,
    key("receiver_id", Text),
    # Both as they are: the one has to be presented, and the other signs.
    field("address", Text),
    field("secret", Text),
    field("topic", Text),
    field("acknowledged", Boolean),
    field("include_pictures", Boolean),
    # One to a line; none for all. A receiver of a list that has been deleted hears of nobody.
    field("watchlists", Text),
    field("event_types", Text),
    field("created", Double),
    # Until then it is left alone: a holder is sending to it, or else it is resting after a failure.
    field("busy_until", Double, default=0),
    field("holder", Text, default=""),
    field("failures", Integer, default=0),
    field("last_success", Double, default=0),
    field("last_failure", Double, default=0),
    field("last_error", Text, default=""),
)

# An alert is read as it is sent, so that an erased close match leaves no name behind here.
outbox = Table(
    "outbox",
    metadata,
    # Writers take turns, so this is commit order.
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    field("receiver_id", Text, owned_by("receivers.receiver_id")),
    field("event_id", Text),
    field("event_type", Text),
    field("created", Double),
    Column("alert_id", Text, owned_by("alerts.alert_id"), index=True),
    # As it stood, since it can be changed before it is sent.
    field("review", LargeBinary, default=b""),
    field("erased_id", Text, default=""),
    field("rejections", Integer, default=0),
    # 0 while it is in line. One that the receiver keeps rejecting waits aside until then.
    field("aside_until", Double, default=0),
    Index(None, "receiver_id", "aside_until", "number"),
)

# Whom a receiver of some lists has heard of, and so must hear the erasure of, listed there or not.
disclosures = Table(
    "disclosures",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("receiver_id", Text, owned_by("receivers.receiver_id")),
)
