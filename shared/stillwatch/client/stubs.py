"""The gRPC stubs that the client's groups of calls share."""

import grpc

from stillwatch.v1.alerts_pb2_grpc import AlertServiceStub
from stillwatch.v1.audit_pb2_grpc import AuditServiceStub
from stillwatch.v1.cameras_pb2_grpc import CameraServiceStub
from stillwatch.v1.enrollment_pb2_grpc import EnrollmentServiceStub
from stillwatch.v1.keys_pb2_grpc import KeyServiceStub
from stillwatch.v1.people_pb2_grpc import PeopleServiceStub
from stillwatch.v1.receivers_pb2_grpc import ReceiverServiceStub
from stillwatch.v1.recognition_pb2_grpc import RecognitionServiceStub
from stillwatch.v1.reviews_pb2_grpc import ReviewServiceStub
from stillwatch.v1.site_pb2_grpc import SiteServiceStub


class Stubs:
    def __init__(self, channel: grpc.Channel) -> None:
        self._alerts = AlertServiceStub(channel)
        self._audit = AuditServiceStub(channel)
        self._cameras = CameraServiceStub(channel)
        self._enrollment = EnrollmentServiceStub(channel)
        self._keys = KeyServiceStub(channel)
        self._people = PeopleServiceStub(channel)
        self._receivers = ReceiverServiceStub(channel)
        self._recognition = RecognitionServiceStub(channel)
        self._reviews = ReviewServiceStub(channel)
        self._site = SiteServiceStub(channel)
