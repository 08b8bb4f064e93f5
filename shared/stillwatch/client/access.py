"""Keys and the audit log."""

from stillwatch.client.calls import Calls


class AccessCalls(Calls):
    pass
