"""Generations, and what they are calibrated on."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Table, Text, false

from stillwatch.registry.tables.columns import field, key, metadata, owned_by

generations = Table(
    "generations",
    metadata,
    key("number", Integer),
    field("recognizer", Text),
    field("options", Text),
    field("calibration_faces", Integer, default=0),
    field("calibrated", Boolean, default=False),
    # The stored calibration faces have changed since it was begun.
    field("outdated", Boolean, default=False),
    field("step", Text, default=""),
    field("share_done", Double, default=0),
    field("fitted_revision", BigInteger, default=0),
    field("failure_code", Text, default=""),
    field("failure", Text, default=""),
)

calibration_arrays = Table(
    "calibration_arrays",
    metadata,
    key("generation", Integer, owned_by("generations.number")),
    key("name", Text),
    field("array", LargeBinary),
)

calibration_faces = Table(
    "calibration_faces",
    metadata,
    Column("number", Integer, primary_key=True),
    field("digest", Text, unique=True),
    field("camera", Text, index=True),
    field("group", Text),
    field("added", Double, default=0, index=True),
    field("face", LargeBinary),
    # When someone asked for the next rebuild to erase it, or 0.
    field("marked", Double, default=0, server_default="0"),
    # The unfinished generation does not use this face, and erases it on becoming active.
    field("unused", Boolean, default=False, server_default=false()),
)
