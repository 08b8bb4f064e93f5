"""The leases of running processes. registry/cluster/leases.py says how they work."""

from sqlalchemy import Double, LargeBinary, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata

leases = Table(
    "leases",
    metadata,
    key("kind", Text),
    key("name", Text),
    field("holder", Text),
    field("expires", Double),
    field("details", LargeBinary),
)
