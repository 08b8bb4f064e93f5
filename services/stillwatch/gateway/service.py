"""The public services. Those that only manage records are forwarded to the registry."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.gateway.enrollment import Enrollment
from stillwatch.gateway.guard import Guard
from stillwatch.gateway.recognition import Recognition
from stillwatch.gateway.reviews import Reviews
from stillwatch.gateway.site import Site
from stillwatch.gateway.uploads import Uploads
from stillwatch.settings import Settings
from stillwatch.v1 import (
    alerts_pb2,
    audit_pb2,
    cameras_pb2,
    enrollment_pb2,
    keys_pb2,
    people_pb2,
    receivers_pb2,
    recognition_pb2,
    reviews_pb2,
    site_pb2,
    upload_pb2,
)
from stillwatch.v1.alerts_pb2_grpc import AlertServiceStub
from stillwatch.v1.audit_pb2_grpc import AuditServiceStub
from stillwatch.v1.cameras_pb2_grpc import CameraServiceStub
from stillwatch.v1.keys_pb2_grpc import KeyServiceStub
from stillwatch.v1.people_pb2_grpc import PeopleServiceStub
from stillwatch.v1.receivers_pb2_grpc import ReceiverServiceStub
from stillwatch.v1.reviews_pb2_grpc import ReviewServiceStub


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    uploads, guard = Uploads(bus.peer), Guard(bus, settings)
    public = [
        Endpoint(enrollment_pb2, "EnrollmentService", Enrollment(bus, uploads)),
        Endpoint(recognition_pb2, "RecognitionService", Recognition(bus, uploads)),
        Endpoint(site_pb2, "SiteService", Site(bus, uploads, settings.model_files)),
        Endpoint(people_pb2, "PeopleService", PeopleServiceStub(bus.channel())),
        Endpoint(alerts_pb2, "AlertService", AlertServiceStub(bus.channel())),
        Endpoint(reviews_pb2, "ReviewService", Reviews(bus), ReviewServiceStub(bus.channel())),
        Endpoint(receivers_pb2, "ReceiverService", ReceiverServiceStub(bus.channel())),
        Endpoint(cameras_pb2, "CameraService", CameraServiceStub(bus.channel())),
        Endpoint(keys_pb2, "KeyService", KeyServiceStub(bus.channel())),
        Endpoint(audit_pb2, "AuditService", AuditServiceStub(bus.channel())),
    ]
    yield Service(
        on_bus=[Endpoint(upload_pb2, "UploadService", uploads, routes=[bus.peer])],
        on_grpc=[endpoint.through(guard.around) for endpoint in public],
        prepare=guard.keyring.check_start,
    )
