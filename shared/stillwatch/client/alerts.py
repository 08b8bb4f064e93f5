"""Reading and reviewing alerts."""

from collections.abc import Iterator
from functools import cached_property

from stillwatch.client.calls import Calls, ask, pages, stream
from stillwatch.v1 import (
    alerts_pb2,
)
from stillwatch.v1.alerts_pb2_grpc import AlertServiceStub


class AlertCalls(Calls):
    def alert(self, alert_id: str) -> alerts_pb2.GetAlertResponse:
        return ask(self._alerts.GetAlert, alerts_pb2.GetAlertRequest(alert_id=alert_id))

    def alerts(self, only: alerts_pb2.AlertFilter | None = None) -> Iterator[alerts_pb2.Alert]:
        """Newest first."""
        request = alerts_pb2.ListAlertsRequest(filter=only)
        return (each for page in pages(self._alerts.ListAlerts, request) for each in page.alerts)

    def watch_alerts(
        self, only: alerts_pb2.AlertFilter | None = None, cursor: str = ""
    ) -> Iterator[alerts_pb2.WatchAlertsResponse]:
        """Alerts as they come, after a first response that holds only the starting cursor."""
        request = alerts_pb2.WatchAlertsRequest(filter=only, cursor=cursor)
        return stream(self._alerts.WatchAlerts, request)

    @cached_property
    def _alerts(self) -> AlertServiceStub:
        return AlertServiceStub(self._channel)
