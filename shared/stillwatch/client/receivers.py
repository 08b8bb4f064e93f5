"""Managing where alerts are sent."""

from collections.abc import Sequence
from functools import cached_property

from stillwatch.client.calls import Calls, ask
from stillwatch.v1 import receivers_pb2 as api
from stillwatch.v1.receivers_pb2_grpc import ReceiverServiceStub


class ReceiverCalls(Calls):
    def add_receiver(
        self,
        receiver_id: str,
        address: str,
        *,
        topic: str = "",
        acknowledged: bool = False,
        watchlists: Sequence[str] = (),
        event_types: Sequence[str] = (),
        include_pictures: bool = False,
        replace: bool = False,
    ) -> api.AddReceiverResponse:
        """The response holds a new webhook's signing secret, which is never shown again."""
        request = api.AddReceiverRequest(
            receiver_id=receiver_id,
            address=address,
            topic=topic,
            acknowledged=acknowledged,
            watchlists=watchlists,
            event_types=event_types,
            include_pictures=include_pictures,
            replace=replace,
        )
        return ask(self._receivers.AddReceiver, request)

    def receivers(self) -> Sequence[api.Receiver]:
        return ask(self._receivers.ListReceivers, api.ListReceiversRequest()).receivers

    def test_receiver(self, receiver_id: str) -> api.TestReceiverResponse:
        """Send an event that names nobody. The response's `error` is empty if it arrived."""
        return ask(self._receivers.TestReceiver, api.TestReceiverRequest(receiver_id=receiver_id))

    def flush_receiver(self, receiver_id: str) -> api.Receiver:
        """Send its backlog now, for a minute at most. Returns how it stands afterward."""
        request = api.FlushReceiverRequest(receiver_id=receiver_id)
        return ask(self._receivers.FlushReceiver, request).receiver

    def remove_receiver(self, receiver_id: str) -> None:
        ask(self._receivers.RemoveReceiver, api.RemoveReceiverRequest(receiver_id=receiver_id))

    @cached_property
    def _receivers(self) -> ReceiverServiceStub:
        return ReceiverServiceStub(self._channel)
