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
    # 0 means that the person never expires.
    field("expires", Double, default=0, index=True),
    # When they were taken off their last list, or 0. They keep that list's row in `memberships`.
    field("unlisted", Double, server_default="0", index=True),
    # Why they have no face. It is empty exactly when they have one.
    field("photo_problem", Text, server_default="", index=True),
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
    # The face's own `origin`, in hex.
    field("origin", Text, default=""),
    field("face", LargeBinary),
)

watchlists = Table(
    "watchlists",
    metadata,
    key("watchlist_id", Text),
    # The site's revision when it was renamed. An older query may ask for it by its former name.
    field("renamed_revision", BigInteger, server_default="0"),
)

memberships = Table(
    "memberships",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("watchlist_id", Text, ForeignKey("watchlists.watchlist_id")),
    Index(None, "watchlist_id", "key"),
)

# Fitted to the enrolled faces alone.
models = Table(
    "models",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("generation", Integer, owned_by("generations.number")),
    field("model", LargeBinary),
)

# Fitted to the enrolled faces and those of confirmed alerts. Where there is one, searches use it.
learned_models = Table(
    "learned_models",
    metadata,
    key("key", BigInteger, owned_by("people.key")),
    key("generation", Integer, owned_by("generations.number")),
    field("model", LargeBinary),
)
