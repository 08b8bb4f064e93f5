"""The schema, whole: importing this defines every table. A change to it needs a migration."""
# ruff: noqa: F401

from . import access, alerts, calibration, cameras, cluster, outbox, people, retention, site
from .columns import metadata as metadata
