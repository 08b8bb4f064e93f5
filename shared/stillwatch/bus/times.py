"""Refusing timestamps that are out of range, which protobuf's parser lets through."""

from functools import cache

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from stillwatch.errors import InvalidInputError

MIN_SECONDS, MAX_SECONDS = -62_135_510_400, 253_402_214_399
"""The years 1 to 9999, less a day at each end, so that every time zone has a valid date."""


def check_times(message: Message, name: str = "") -> None:
    """Check every Timestamp in the message, at any depth."""
    if isinstance(message, Timestamp):
        if not (MIN_SECONDS <= message.seconds <= MAX_SECONDS and 0 <= message.nanos < 10**9):
            raise InvalidInputError(f"`{name}` is not a valid time")
        return
    for field in _message_fields(message.DESCRIPTOR):
        value = getattr(message, field.name)
        for each in value if field.is_repeated else [value] * message.HasField(field.name):
            check_times(each, field.name)


@cache
def _message_fields(descriptor: Descriptor) -> list[FieldDescriptor]:
    fields = descriptor.fields
    return [f for f in fields if f.message_type and not f.message_type.GetOptions().map_entry]
