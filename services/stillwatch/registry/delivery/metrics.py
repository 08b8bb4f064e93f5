"""How the receivers are doing, for Prometheus. Every registry replica reports the same backlogs."""

import time
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import REGISTRY, Counter
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stillwatch.v1.receivers_pb2 import Receiver

ATTEMPTS = Counter("stillwatch_deliveries", "Attempts to send an event", ["receiver", "outcome"])

GAUGES: dict[str, tuple[str, Callable[[Receiver], float]]] = {
    "backlog": ("Events not yet delivered", lambda receiver: receiver.backlog),
    "rejected": ("Undelivered events that are deferred", lambda receiver: receiver.rejected),
    "wait_seconds": (
        "The age of the oldest undelivered event",
        lambda receiver: receiver.backlog and time.time() - receiver.oldest_event_time.seconds,
    ),
}


class ReceiverMetrics(Collector):
    def __init__(self) -> None:
        self.receivers: Sequence[Receiver] = ()
        """Assign a new sequence instead of changing this one, because another thread reads it."""

    def collect(self) -> Iterator[Metric]:
        for name, (meaning, read) in GAUGES.items():
            family = GaugeMetricFamily(f"stillwatch_receiver_{name}", meaning, labels=["receiver"])
            for receiver in self.receivers:
                family.add_metric([receiver.receiver_id], read(receiver))
            yield family


RECEIVERS = ReceiverMetrics()
REGISTRY.register(RECEIVERS)
