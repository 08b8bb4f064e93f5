"""The write locks. On PostgreSQL, transactions that share no lock run at the same time."""

from enum import IntEnum


class Lock(IntEnum):
    """A transaction takes all its locks as it begins, in this order. A restore takes every one.

    SQLite allows one writer at a time, so there they are all the same lock.
    """

    SITE = 0
    """Orders gallery revisions, alerts and events, and the edits that must agree with them."""
    CAMERAS = 1
    """The extractors' leases, and which extractor runs each camera."""
    REPLICAS = 2
    """The leases of processes and shards, and the choice of layout."""
    REBUILD = 3
    """The unfinished generation and its lease."""
    DELIVERY = 4
    """The receivers' leases and the outcomes of delivery attempts."""
    COUNTS = 5
    """Counts of passers-by and of suppressed matches, and the cameras' score histograms."""
