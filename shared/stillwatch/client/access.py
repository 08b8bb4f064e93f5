"""Keys and the audit log."""

from collections.abc import Iterator, Sequence

from stillwatch.client.calls import pages, unary
from stillwatch.client.stubs import Stubs
from stillwatch.v1 import keys_pb2
from stillwatch.v1.access_pb2 import Caller, Role
from stillwatch.v1.audit_pb2 import AuditEntry, ListAuditEntriesRequest


class AccessCalls(Stubs):
    def create_key(
        self, holder: str, role: Role.ValueType, watchlists: Sequence[str] = ()
    ) -> keys_pb2.CreateKeyResponse:
        """The answer holds the secret, which is never shown again."""
        request = keys_pb2.CreateKeyRequest(holder=holder, role=role, watchlists=watchlists)
        return unary(self._keys.CreateKey, request)

    def api_keys(self) -> Sequence[keys_pb2.Key]:
        return unary(self._keys.ListKeys, keys_pb2.ListKeysRequest()).keys

    def revoke_key(self, key_id: str) -> keys_pb2.Key:
        return unary(self._keys.RevokeKey, keys_pb2.RevokeKeyRequest(key_id=key_id)).key

    def caller(self) -> Caller:
        """The holder, role and watchlists of this client's key."""
        return unary(self._keys.GetCaller, keys_pb2.GetCallerRequest()).caller

    def audit(self, only: ListAuditEntriesRequest | None = None) -> Iterator[AuditEntry]:
        """The audit log's entries, newest first."""
        request = ListAuditEntriesRequest()
        request.MergeFrom(only or ListAuditEntriesRequest())
        listing = self._audit.ListAuditEntries
        return (each for page in pages(listing, request) for each in page.entries)
