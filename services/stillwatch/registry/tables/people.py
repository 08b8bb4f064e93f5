"""People, their faces and models, and their watchlists."""

from sqlalchemy import BigInteger, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

people = Table(
    "people",
    metadata,
    key("key", BigInteger),
    field("person_id", Text, unique=True),
    field("name", Text),
    field("search_text", Text),
    field("created", Double),
    field("updated", Double),
    field("reason", Text, default=""),
    # 0 is never.
    field("expires", Double, default=0, index=True),
)

# Each person's last change. A key that is here and not in `people` has been removed.
changes = Table(
    "changes", metadata, key("key", BigInteger), field("revision", BigInteger, unique=True)
)

faces = Table(
    "faces",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("position", Integer),
    # The SHA-256 of the file that it came from.
    field("origin", Text, default=""),
    field("face", LargeBinary),
)

watchlists = Table("watchlists", metadata, key("watchlist_id", Text))

memberships = Table(
    "memberships",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("watchlist_id", Text, ForeignKey("watchlists.watchlist_id")),
    Index(None, "watchlist_id", "key"),
)

models = Table(
    "models",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("generation", Integer, owned_by("generations.number")),
    field("model", LargeBinary),
)
