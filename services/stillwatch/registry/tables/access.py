"""API keys and the audit log."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata

# A revoked key keeps its row, because a site with no keys at all lets everyone in.
keys = Table(
    "keys",
    metadata,
    key("key_id", Text),
    field("hash", Text, unique=True),
    field("holder", Text),
    field("role", Integer),
    # One name on each line.
    field("watchlists", Text),
    field("created", Double),
    field("revoked", Double, default=0),
)

audit = Table(
    "audit",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    field("entry_id", Text, unique=True),
    field("time", Double, index=True),
    field("action", Integer),
    *(
        field(name, Text)
        for name in (
            "actor",
            "key_id",
            "method",
            "person_id",
            "details",
            "failure",
            "request_id",
            "address",
        )
    ),
    *(Index(None, name, "time") for name in ("actor", "action", "person_id")),
)
