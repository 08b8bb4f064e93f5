"""How long things are kept, and who has been erased."""

from sqlalchemy import BigInteger, Double, Table, Text

from stillwatch.registry.tables.columns import field, key, metadata

# The retention periods, by the setting's name. A period that has never been set has no row.
periods = Table("periods", metadata, key("name", Text), field("days", Double))

# The spans of time in which the clock ran without a jump, in order. See retention/clock.py.
clock_runs = Table(
    "clock_runs",
    metadata,
    key("number", BigInteger),
    field("first_reading", Double),
    field("last_reading", Double),
)

# The ledger that keeps a restore from bringing people back. It holds no id and no name.
erasures = Table(
    "erasures",
    metadata,
    key("key", BigInteger),
    # When the erased person had been enrolled. Whoever takes their id later is someone new.
    field("enrolled", Double),
)

# When each camera's calibration faces were last erased.
calibration_erasures = Table(
    "calibration_erasures", metadata, key("camera", Text), field("erased", Double)
)
