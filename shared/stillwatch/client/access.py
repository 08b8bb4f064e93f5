"""Keys and the audit log."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from stillwatch.client.calls import Calls, ask, pages
from stillwatch.v1 import keys_pb2
from stillwatch.v1.access_pb2 import Caller, Role
from stillwatch.v1.audit_pb2 import AuditEntry, ListAuditEntriesRequest
from stillwatch.v1.audit_pb2_grpc import AuditServiceStub
from stillwatch.v1.keys_pb2_grpc import KeyServiceStub


class AccessCalls(Calls):
    def create_key(
        self, holder: str, role: Role.ValueType, watchlists: Sequence[str] = ()
    ) -> keys_pb2.CreateKeyResponse:
        """The answer holds the secret, which is never shown again."""
        request = keys_pb2.CreateKeyRequest(holder=holder, role=role, watchlists=watchlists)
        return ask(self._keys.CreateKey, request)

    def api_keys(self) -> Sequence[keys_pb2.Key]:
        return ask(self._keys.ListKeys, keys_pb2.ListKeysRequest()).keys

    def revoke_key(self, key_id: str) -> keys_pb2.Key:
        return ask(self._keys.RevokeKey, keys_pb2.RevokeKeyRequest(key_id=key_id)).key

    def caller(self) -> Caller:
        """Whom this client's key stands for."""
        return ask(self._keys.GetCaller, keys_pb2.GetCallerRequest()).caller

    def audit(self, only: ListAuditEntriesRequest | None = None) -> Iterator[AuditEntry]:
        """Newest first."""
        request = ListAuditEntriesRequest()
        request.MergeFrom(only or ListAuditEntriesRequest())
        listing = AuditServiceStub(self._channel).ListAuditEntries
        return (each for page in pages(listing, request) for each in page.entries)

    @cached_property
    def _keys(self) -> KeyServiceStub:
        return KeyServiceStub(self._channel)
