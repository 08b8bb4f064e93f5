"""Managing where alerts are sent."""

from collections.abc import Sequence

from stillwatch.client.calls import unary
from stillwatch.client.stubs import Stubs
from stillwatch.v1 import receivers_pb2 as api


class ReceiverCalls(Stubs):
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
        return unary(self._receivers.AddReceiver, request)

    def receivers(self) -> Sequence[api.Receiver]:
        return unary(self._receivers.ListReceivers, api.ListReceiversRequest()).receivers

    def test_receiver(self, receiver_id: str) -> api.TestReceiverResponse:
        """Send an event that names nobody. The response's `error` is empty if it arrived."""
        return unary(self._receivers.TestReceiver, api.TestReceiverRequest(receiver_id=receiver_id))

    def flush_receiver(self, receiver_id: str) -> api.Receiver:
        """Send a receiver's backlog now, for a minute at most. Returns its state afterward."""
        request = api.FlushReceiverRequest(receiver_id=receiver_id)
        return unary(self._receivers.FlushReceiver, request).receiver

    def remove_receiver(self, receiver_id: str) -> None:
        unary(self._receivers.RemoveReceiver, api.RemoveReceiverRequest(receiver_id=receiver_id))
