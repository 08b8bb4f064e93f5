"""Records reviews, and then has fusion learn the faces of confirmed alerts."""

import logging

from stillwatch.bus.bus import Bus
from stillwatch.errors import StillwatchError
from stillwatch.v1.fitting_pb2 import LearnFacesRequest
from stillwatch.v1.fitting_pb2_grpc import FittingServiceStub
from stillwatch.v1.reviews_pb2 import ReviewAlertsRequest, ReviewAlertsResponse
from stillwatch.v1.reviews_pb2_grpc import ReviewServiceStub

LEARNING_TIMEOUT_SECONDS = 5.0

log = logging.getLogger(__name__)


class Reviews:
    def __init__(self, bus: Bus) -> None:
        self._registry = ReviewServiceStub(bus.channel())
        self._fusion = FittingServiceStub(bus.channel())

    async def ReviewAlerts(self, request: ReviewAlertsRequest) -> ReviewAlertsResponse:
        response: ReviewAlertsResponse = await self._registry.ReviewAlerts(request)
        people = LearnFacesRequest(person_ids={alert.person_id for alert in response.alerts})
        try:
            await self._fusion.LearnFaces(people, timeout=LEARNING_TIMEOUT_SECONDS)
        except StillwatchError as error:
            # The review is committed, and fusion looks for such work by itself.
            log.warning("confirmed faces will be learned later: %s", error)
        return response
