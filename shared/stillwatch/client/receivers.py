"""Managing where alerts are sent."""

from stillwatch.client.calls import Calls


class ReceiverCalls(Calls):
    pass
