"""The site's own row, and its shards."""

from sqlalchemy import BigInteger, Double, Integer, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata

# One row. Every write locks it first, so its counters run in commit order.
site = Table(
    "site",
    metadata,
    key("id", Integer),
    field("epoch", Text),
    field("revision", BigInteger),
    field("alert_number", BigInteger),
    field("generation", Integer),
    field("shards", Integer),
)

shard_replicas = Table(
    "shard_replicas",
    metadata,
    key("replica", Text),
    field("shard", Integer),
    field("shards", Integer),
    field("started", Double, default=0),
    field("heard", Double),
)
