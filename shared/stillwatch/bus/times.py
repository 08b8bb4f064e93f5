"""Refusing a request whose times are no times, which protobuf's parser lets through."""

from functools import cache

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from stillwatch.errors import InvalidInputError

FIRST_SECOND, LAST_SECOND = -62_135_510_400, 253_402_214_399
"""A day inside the years 1 to 9999, so that they are dates in every time zone."""


def check_times(message: Message, name: str = "") -> None:
    """Every Timestamp in the message, at any depth."""
    if isinstance(message, Timestamp):
        if not (FIRST_SECOND <= message.seconds <= LAST_SECOND and 0 <= message.nanos < 10**9):
            raise InvalidInputError(f"`{name}` is not a valid time")
        return
    for field in _nested(message.DESCRIPTOR):
        held = getattr(message, field.name)
        for each in held if field.is_repeated else [held] * message.HasField(field.name):
            check_times(each, field.name)


@cache
def _nested(descriptor: Descriptor) -> list[FieldDescriptor]:
    fields = descriptor.fields
    return [f for f in fields if f.message_type and not f.message_type.GetOptions().map_entry]
