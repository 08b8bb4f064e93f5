"""The schema. A change to it needs a migration."""

from stillwatch.registry.tables import (
    access,
    alerts,
    calibration,
    cameras,
    cluster,
    outbox,
    people,
    retention,
    site,
)
from stillwatch.registry.tables.columns import metadata

__all__ = [
    "access",
    "alerts",
    "calibration",
    "cameras",
    "cluster",
    "metadata",
    "outbox",
    "people",
    "retention",
    "site",
]
