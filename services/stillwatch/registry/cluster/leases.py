"""Leases: how the registry knows which processes are alive, and which of them does a job.

A lease is a name that one holder has until it expires. A heartbeat is a process renewing the lease
on its own name. All leases run on one clock, so the registry's replicas need not agree on the time.
"""

import time
from typing import Literal, NamedTuple

import sqlalchemy as sql
from google.protobuf.message import Message
from sqlalchemy import Connection

from stillwatch.registry.tables.cluster import leases

type Kind = Literal["extractor", "shard", "process", "rebuild", "receiver"]

SECONDS: dict[Kind, float] = {
    # Each of these four lasts for at least three of its holder's renewals.
    "extractor": 6,
    "shard": 6,
    "process": 16,
    "rebuild": 6,
    # It is renewed before each event, which may take 10 seconds to send.
    "receiver": 15,
}

_OF_KIND = leases.c.kind == sql.bindparam("of_kind")
_NAMED = _OF_KIND & (leases.c.name == sql.bindparam("named"))
_READ = sql.select(*leases.c["name", "holder", "expires", "details"]).where(_OF_KIND)
_INSERT, _UPDATE, _DELETE = (
    leases.insert(),
    leases.update().where(_NAMED),
    leases.delete().where(_NAMED),
)


class Lease(NamedTuple):
    holder: str
    expires: float
    details: bytes
    """The message in which a process described itself, if it did."""


def shared_clock(db: Connection) -> float:
    """The time on the database's machine, in seconds since 1970."""
    if db.dialect.name == "sqlite":
        return time.time()
    return float(db.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


class Leases:
    """The leases of one kind, in one transaction. To change them, it must hold their `Lock`."""

    def __init__(self, db: Connection, kind: Kind) -> None:
        self._db, self._kind = db, kind
        self.now = shared_clock(db)
        rows = db.execute(_READ, {"of_kind": kind}).all()
        self.stored = {name: Lease(*rest) for name, *rest in rows}

    @property
    def live(self) -> dict[str, Lease]:
        return {name: lease for name, lease in self.stored.items() if lease.expires >= self.now}

    def is_held_by(self, name: str, holder: str) -> bool:
        """A holder may go on with an expired lease until someone else is granted it."""
        return name in self.stored and self.stored[name].holder == holder

    def grant(self, name: str, holder: str, details: bytes = b"") -> None:
        """Start or renew a lease, whoever had it before."""
        self.put(name, Lease(holder, self.now + SECONDS[self._kind], details))

    def put(self, name: str, lease: Lease) -> None:
        if name in self.stored:
            self._db.execute(_UPDATE, {"of_kind": self._kind, "named": name, **lease._asdict()})
        else:
            self._db.execute(_INSERT, {"kind": self._kind, "name": name, **lease._asdict()})
        self.stored[name] = lease

    def release(self, name: str) -> None:
        if self.stored.pop(name, None):
            self._db.execute(_DELETE, {"of_kind": self._kind, "named": name})

    def heartbeat(self, name: str, leaving: bool, details: Message | None = None) -> None:
        """Renew or end a process's own lease, and forget the processes whose leases expired."""
        if leaving:
            self.release(name)
        else:
            self.grant(name, name, details.SerializeToString() if details else b"")
        for expired in self.stored.keys() - self.live.keys():
            self.release(expired)
