"""Reading and reviewing alerts."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from stillwatch.client.calls import pages, stream, unary
from stillwatch.client.stubs import Stubs
from stillwatch.messages.timestamps import timestamp
from stillwatch.v1 import alerts_pb2, reviews_pb2


class AlertCalls(Stubs):
    def alert(self, alert_id: str) -> alerts_pb2.GetAlertResponse:
        return unary(self._alerts.GetAlert, alerts_pb2.GetAlertRequest(alert_id=alert_id))

    def alerts(self, only: alerts_pb2.AlertFilter | None = None) -> Iterator[alerts_pb2.Alert]:
        """The alerts that pass the filter, newest first."""
        request = alerts_pb2.ListAlertsRequest(filter=only)
        return (each for page in pages(self._alerts.ListAlerts, request) for each in page.alerts)

    def watch_alerts(
        self,
        only: alerts_pb2.AlertFilter | None = None,
        cursor: str = "",
        with_reviews: bool = False,
    ) -> Iterator[alerts_pb2.WatchAlertsResponse]:
        """Alerts as they come, after a first response that holds only the starting cursor."""
        request = alerts_pb2.WatchAlertsRequest(
            filter=only, cursor=cursor, with_reviews=with_reviews
        )
        return stream(self._alerts.WatchAlerts, request)

    def export_alerts(self, only: alerts_pb2.AlertFilter | None = None) -> Iterator[str]:
        """The pieces of a CSV file."""
        request = alerts_pb2.ExportAlertsRequest(filter=only)
        return (piece.csv for piece in stream(self._alerts.ExportAlerts, request))

    def review_alerts(
        self, alert_ids: Iterable[str], decision: alerts_pb2.Decision.ValueType, note: str = ""
    ) -> Sequence[alerts_pb2.Alert]:
        """Confirm or reject alerts. DECISION_UNSPECIFIED undoes their reviews."""
        request = reviews_pb2.ReviewAlertsRequest(alert_ids=alert_ids, decision=decision, note=note)
        return unary(self._reviews.ReviewAlerts, request).alerts

    def review_counts(
        self, since: datetime | None = None, live_only: bool = False
    ) -> reviews_pb2.GetReviewCountsResponse:
        start = timestamp(since.timestamp()) if since else None
        request = reviews_pb2.GetReviewCountsRequest(since=start, live_only=live_only)
        return unary(self._reviews.GetReviewCounts, request)

    def negatives(self, person_id: str = "") -> Iterator[reviews_pb2.Negative]:
        """The faces of rejected alerts, for one person or for everyone."""
        listed = pages(
            self._reviews.ListNegatives, reviews_pb2.ListNegativesRequest(person_id=person_id)
        )
        return (each for page in listed for each in page.negatives)

    def remove_negative(self, alert_id: str) -> None:
        unary(self._reviews.RemoveNegative, reviews_pb2.RemoveNegativeRequest(alert_id=alert_id))
