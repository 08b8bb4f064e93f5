"""The site's own row."""

from sqlalchemy import BigInteger, Integer, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata

# One row. Its counters change only under the site-wide lock, so they run in commit order.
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
