"""The one JSON form of all messages that we output: snake_case names, with defaults included."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message


def fields_of(message: Message) -> dict[str, Any]:
    return MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
