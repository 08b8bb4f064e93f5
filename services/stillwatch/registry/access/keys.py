"""API keys. Only their hashes are stored."""

import asyncio
import secrets
import time
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import KEY_CACHE_SECONDS, caller, hash_secret
from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry.people.names import spellings
from stillwatch.registry.people.people import known_watchlists
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.access import keys
from stillwatch.v1 import keys_pb2 as api
from stillwatch.v1.access_pb2 import ROLE_ADMIN, Caller, Role
from stillwatch.v1.admission_pb2 import ReadKeysRequest, ReadKeysResponse
from stillwatch.validation.identifiers import clean_id

_KEYS = sql.select(keys).order_by(keys.c.created)


class Keys(Store):
    """A change is answered only once no gateway can be using its older copy of the keys."""

    async def CreateKey(self, request: api.CreateKeyRequest) -> api.CreateKeyResponse:
        response = await self._create(request)
        await asyncio.sleep(KEY_CACHE_SECONDS)
        return response

    async def RevokeKey(self, request: api.RevokeKeyRequest) -> api.RevokeKeyResponse:
        response = await self._revoke(request)
        await asyncio.sleep(KEY_CACHE_SECONDS)
        return response

    async def GetCaller(self, request: api.GetCallerRequest) -> api.GetCallerResponse:
        return api.GetCallerResponse(caller=caller.get())

    @reading
    def ListKeys(self, db: Connection, request: api.ListKeysRequest) -> api.ListKeysResponse:
        return api.ListKeysResponse(keys=map(_key_of, db.execute(_KEYS)))

    @reading
    def ReadKeys(self, db: Connection, request: ReadKeysRequest) -> ReadKeysResponse:
        rows = db.execute(_KEYS).all()
        # A key from a backup may have an older spelling of a list's name.
        spelled = spellings(db, (name for row in rows for name in row.watchlists.splitlines()))
        callers = {
            row.hash: Caller(
                name=row.holder,
                role=row.role,
                watchlists=[spelled.get(name, name) for name in row.watchlists.splitlines()],
                key_id=row.key_id,
            )
            for row in rows
            if not row.revoked
        }
        return ReadKeysResponse(callers=callers, keys_needed=bool(rows))

    @writing
    def _create(self, db: Connection, request: api.CreateKeyRequest) -> api.CreateKeyResponse:
        if not request.role or request.role not in Role.values():
            raise InvalidInputError("a key needs a role: admin, operator or read-only")
        if request.role == ROLE_ADMIN and request.watchlists:
            raise InvalidInputError("an admin can make any key, so cannot be limited to some lists")
        key_id = secrets.token_hex(4)
        # The prefix lets a scanner for leaked secrets find it, and the id tells which to revoke.
        secret = f"stillwatch_{key_id}_{secrets.token_hex(32)}"
        row = {
            "key_id": key_id,
            "hash": hash_secret(secret),
            "holder": clean_id(request.holder, "holder's name"),
            "role": request.role,
            "watchlists": "\n".join(sorted(set(known_watchlists(db, request.watchlists)))),
            "created": time.time(),
        }
        db.execute(sql.insert(keys), row)
        return api.CreateKeyResponse(key=_find(db, key_id), secret=secret)

    @writing
    def _revoke(self, db: Connection, request: api.RevokeKeyRequest) -> api.RevokeKeyResponse:
        key_id = clean_id(request.key_id, "key's id")
        in_force = (keys.c.key_id == key_id) & (keys.c.revoked == 0)
        db.execute(sql.update(keys).where(in_force).values(revoked=time.time()))
        return api.RevokeKeyResponse(key=_find(db, key_id))


def _find(db: Connection, key_id: str) -> api.Key:
    if row := db.execute(_KEYS.where(keys.c.key_id == key_id)).one_or_none():
        return _key_of(row)
    # What was given is not repeated, in case it is the secret.
    raise NotFoundError("no key has that id; `stillwatch keys` lists them")


def _key_of(row: Any) -> api.Key:
    return api.Key(
        key_id=row.key_id,
        holder=row.holder,
        role=row.role,
        watchlists=row.watchlists.splitlines(),
        create_time=timestamp(row.created),
        revoke_time=timestamp(row.revoked) if row.revoked else None,
    )
