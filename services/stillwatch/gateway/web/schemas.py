"""Protobuf messages as JSON Schema, following proto JSON."""

import functools
import json
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

Schema = dict[str, Any]

_INTEGER = {"type": "integer", "format": "int32"}
# JavaScript's numbers cannot hold 64 bits.
_LONG = {"type": "string", "format": "int64", "pattern": "^-?[0-9]+$"}

SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.CPPTYPE_INT32: _INTEGER,
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_INT64: _LONG,
    FieldDescriptor.CPPTYPE_UINT64: _LONG,
}
BYTES = {"type": "string", "format": "byte", "contentEncoding": "base64"}

WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "examples": ["1.5s"]},
    "google.protobuf.FieldMask": {
        "type": "string",
        "description": "Names in lowerCamelCase, joined by commas.",
    },
}


@functools.cache
def _comments() -> dict[str, str]:
    found = (each for each in files("stillwatch.v1").iterdir() if each.name.endswith(".json"))
    return {name: text for each in found for name, text in json.loads(each.read_text()).items()}


def comment_on(full_name: str) -> str:
    return _comments().get(full_name, "")


def _described(schema: Schema, *texts: str) -> Schema:
    description = "\n\n".join(filter(None, [*texts, schema.get("description")]))
    return {**schema, "description": description} if description else dict(schema)


class Schemas:
    """Collects every type that is referred to."""

    def __init__(self) -> None:
        self.by_name: dict[str, Schema] = {}

    def reference(self, kind: Descriptor | EnumDescriptor) -> Schema:
        if kind.full_name in WELL_KNOWN:
            return dict(WELL_KNOWN[kind.full_name])
        name = kind.full_name.removeprefix("stillwatch.v1.")
        if name not in self.by_name:
            # Reserve the name first, in case the message contains itself.
            self.by_name[name] = {}
            schema = self._message(kind) if isinstance(kind, Descriptor) else _enum(kind)
            self.by_name[name] = _described(schema, comment_on(kind.full_name))
        return {"$ref": f"#/components/schemas/{name}"}

    def _message(self, message: Descriptor) -> Schema:
        properties = {
            field.name: _described(self._field(field), comment_on(field.full_name))
            for field in message.fields
        }
        choices = (
            f"At most one of {', '.join(f'`{field.name}`' for field in choice.fields)} is set."
            for choice in message.oneofs
            if len(choice.fields) > 1
        )
        return _described({"type": "object", "properties": properties}, *choices)

    def _field(self, field: FieldDescriptor) -> Schema:
        if field.message_type and field.message_type.GetOptions().map_entry:
            value = field.message_type.fields_by_name["value"]
            return {"type": "object", "additionalProperties": self._field(value)}
        if kind := field.message_type or field.enum_type:
            one = self.reference(kind)
        else:
            one = dict(BYTES if field.type == field.TYPE_BYTES else SCALARS[field.cpp_type])
        return {"type": "array", "items": one} if field.is_repeated else one


def _enum(enum: EnumDescriptor) -> Schema:
    names = [value.name for value in enum.values]
    meanings = ((name, comment_on(f"{enum.full_name}.{name}")) for name in names)
    listed = "\n".join(f"- `{name}`: {meaning}" for name, meaning in meanings if meaning)
    return _described({"type": "string", "enum": names}, listed)
